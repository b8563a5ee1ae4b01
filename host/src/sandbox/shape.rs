//! Refuses components whose cost to compile or instantiate is out of all proportion to their size.
//! No limit on an instance covers that cost. The limits here are far above what toolchains produce.

use wasmparser::{ComponentInstance, Instance, Parser, Payload};

use super::limits::INSTANCES;
use crate::fault::Fault;

/// Each nested instantiation can double the work.
const MAX_NESTED_INSTANTIATIONS: usize = 8;
/// Every instance of a module has its own imports, functions, globals and element segments.
const MAX_DECLARED_BYTES_OF_ALL_INSTANCES: usize = 16 << 20;
const MAX_FUNCTION_BYTES: usize = 2 << 20;
/// The compiler keeps a table of each function's locals by its blocks.
const MAX_LOCALS_BY_BYTES: usize = 200_000_000;
const MAX_LOCALS: usize = 2_000_000;

#[derive(Default)]
struct Shape {
    nested_instantiations: usize,
    module_instantiations: usize,
    most_declared_bytes: usize,
    largest_function: usize,
    most_locals_by_bytes: usize,
    locals: usize,
}

pub(super) fn check(bytes: &[u8]) -> Result<(), Fault> {
    let shape = measure(bytes).map_err(|error| {
        let problem = format!("it is not a valid component: {}", crate::text::line(&error.to_string(), 400));
        Fault::new(problem, "build it with `denywins policy build`")
    })?;
    let instances = if shape.nested_instantiations > 0 { INSTANCES } else { shape.module_instantiations };
    let excess = if shape.nested_instantiations > MAX_NESTED_INSTANTIATIONS {
        format!("it instantiates more than {MAX_NESTED_INSTANTIATIONS} inner components")
    } else if instances.saturating_mul(shape.most_declared_bytes) > MAX_DECLARED_BYTES_OF_ALL_INSTANCES {
        "it has too many instances for the size of its modules".to_owned()
    } else if shape.largest_function > MAX_FUNCTION_BYTES {
        format!("a function is larger than {} MiB", MAX_FUNCTION_BYTES >> 20)
    } else if shape.most_locals_by_bytes > MAX_LOCALS_BY_BYTES || shape.locals > MAX_LOCALS {
        "its functions have too many locals".to_owned()
    } else {
        return Ok(());
    };
    Err(Fault::new(format!("it is too costly to load: {excess}"), "tell its author; an optimised build may be enough"))
}

fn measure(bytes: &[u8]) -> wasmparser::Result<Shape> {
    let mut shape = Shape::default();
    let mut declared_bytes = 0;
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::ModuleSection { .. } => declared_bytes = 0,
            Payload::ImportSection(section) => declared_bytes += section.range().len(),
            Payload::FunctionSection(section) => declared_bytes += section.range().len(),
            Payload::GlobalSection(section) => declared_bytes += section.range().len(),
            Payload::ElementSection(section) => declared_bytes += section.range().len(),
            Payload::InstanceSection(section) => {
                for instance in section {
                    shape.module_instantiations += usize::from(matches!(instance?, Instance::Instantiate { .. }));
                }
            }
            Payload::ComponentInstanceSection(section) => {
                for instance in section {
                    shape.nested_instantiations +=
                        usize::from(matches!(instance?, ComponentInstance::Instantiate { .. }));
                }
            }
            Payload::CodeSectionEntry(function) => {
                let size = function.range().len();
                let groups = function.get_locals_reader()?.into_iter();
                let locals = groups.map(|group| Ok(group?.0 as usize)).sum::<wasmparser::Result<usize>>()?;
                shape.locals = shape.locals.saturating_add(locals);
                shape.largest_function = shape.largest_function.max(size);
                shape.most_locals_by_bytes = shape.most_locals_by_bytes.max(locals.saturating_mul(size));
            }
            _ => {}
        }
        shape.most_declared_bytes = shape.most_declared_bytes.max(declared_bytes);
    }
    Ok(shape)
}
