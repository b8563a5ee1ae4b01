"""The bindings that componentize-py generates from policy.wit during a build. Their types are in wit.pyi."""

from componentize_py_types import Err
from wit_world import *
from wit_world.imports.facts import *
from wit_world.imports.host import *
