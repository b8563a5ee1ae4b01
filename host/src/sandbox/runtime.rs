//! wasmtime, set up for code that nobody trusts.

use std::sync::LazyLock;

use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Engine, Store, Trap, UpdateDeadline, WasmFeatures};

use super::limits::{HANDLES, STACK_BYTES};
use super::state::State;
use crate::fault::Fault;
use crate::{text, watchdog};

wasmtime::component::bindgen!({ path: "wit/v1.1", world: "policy", imports: { default: trappable } });

const INTERFACE_PREFIX: &str = "denywins:policy/";
/// It serves components of each earlier minor version too.
const INTERFACE_VERSION: (u32, u32) = (1, 1);
/// Each of a policy's memories reserves more than 4 GiB of addresses, so that its code needs no bounds checks.
#[cfg(unix)]
const ROOMY_ADDRESS_SPACE: u64 = 64 << 30;
const COMPACT_RESERVATION: u64 = 16 << 20;

/// Whether `ulimit -v` leaves no room for that. The code is then compiled with checks.
pub(super) fn has_little_address_space() -> bool {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, getrlimit};
        static IS_LITTLE: LazyLock<bool> =
            LazyLock::new(|| getrlimit(Resource::As).current.is_some_and(|limit| limit < ROOMY_ADDRESS_SPACE));
        *IS_LITTLE
    }
    #[cfg(not(unix))]
    false
}

pub(super) struct Runtime {
    pub engine: Engine,
    linker: Linker<State>,
}

impl Runtime {
    /// The process's one runtime, started on first use.
    pub fn get() -> Result<&'static Self, Fault> {
        static RUNTIME: LazyLock<wasmtime::Result<Runtime>> = LazyLock::new(Runtime::build);
        RUNTIME.as_ref().map_err(|error| {
            Fault::new(
                format!("the sandbox cannot start: {error:#}"),
                "check this machine's limits on memory and threads",
            )
        })
    }

    fn build() -> wasmtime::Result<Self> {
        let mut config = Config::new();
        config.consume_fuel(true).epoch_interruption(true).max_wasm_stack(STACK_BYTES);
        // Policies need none of these, and they are less proven than the rest of the compiler.
        config.wasm_memory64(false).wasm_relaxed_simd(false);
        config.wasm_features(WasmFeatures::GC | WasmFeatures::FUNCTION_REFERENCES, false);
        // Nobody reads a policy's backtrace, and these cost time on every load.
        config.wasm_backtrace_max_frames(None).generate_address_map(false).debug_symbols(false);
        config.native_unwind_info(cfg!(windows));
        if has_little_address_space() {
            config.memory_reservation(COMPACT_RESERVATION).memory_reservation_for_growth(COMPACT_RESERVATION);
            config.memory_guard_size(64 << 10);
        }
        let engine = Engine::new(&config)?;
        let mut linker = Linker::new(&engine);
        Policy::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
        let ticking = engine.weak();
        watchdog::every_tick(move || ticking.upgrade().iter().for_each(Engine::increment_epoch))?;
        Ok(Self { engine, linker })
    }

    /// Only ever compiles WebAssembly: native code in place of a component is an error.
    pub fn compile(&self, bytes: &[u8]) -> Result<Component, Fault> {
        let rebuild = "build it with `denywins policy build`";
        if !wasmparser::Parser::is_component(bytes) {
            let what =
                if wasmparser::Parser::is_core_wasm(bytes) { "a core module, not a" } else { "not a WebAssembly" };
            return Err(Fault::new(format!("it is {what} component"), rebuild));
        }
        super::shape::check(bytes)?;
        let component = Component::from_binary(&self.engine, bytes)
            .map_err(|error| Fault::new(format!("it is not a valid component: {}", explain(&error)), rebuild))?;
        for (import, _) in component.component_type().imports(&self.engine) {
            let shown = text::line(import, 100);
            if import.starts_with("wasi:") {
                return Err(Fault::new(
                    format!("it imports WASI ({shown}), and a policy gets no files, network, environment or clock"),
                    format!(
                        "{rebuild}, or without WASI: for wasm32-unknown-unknown, with `componentize-py componentize --stub-wasi`, or with `jco componentize --disable all`"
                    ),
                ));
            }
            if import.starts_with(INTERFACE_PREFIX) && !is_served(import) {
                let (major, minor) = INTERFACE_VERSION;
                let problem = format!("it needs the interface {shown}, and this denywins has version {major}.{minor}");
                return Err(Fault::new(problem, format!("upgrade denywins, or {rebuild}")));
            }
        }
        self.linker.instantiate_pre(&component).and_then(PolicyPre::new).map_err(|error| {
            let problem = format!("it does not fit the policy interface: {}", explain(&error));
            Fault::new(problem, format!("upgrade denywins, or {rebuild}"))
        })?;
        Ok(component)
    }

    /// Runs `work` on a fresh instance.
    pub fn call<T>(
        &self,
        component: &Component,
        state: State,
        work: impl FnOnce(&Policy, &mut Store<State>) -> wasmtime::Result<T>,
    ) -> Result<(T, State), Fault> {
        let mut store = Store::new(&self.engine, state);
        store.limiter(|state| &mut state.limits);
        store.set_hostcall_fuel(store.data().limits.output_bytes);
        store.set_max_component_handles(HANDLES);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|mut store| store.data_mut().limits.tick().map(|()| UpdateDeadline::Continue(1)));
        let result = (store.set_fuel(store.data().limits.fuel))
            .and_then(|()| Policy::instantiate(&mut store, component, &self.linker))
            .and_then(|policy| work(&policy, &mut store));
        match result {
            Ok(value) => Ok((value, store.into_data())),
            Err(error) => Err(Fault::new(
                format!("the policy failed: {}{}", explain(&error), last_notice(store.data())),
                "tell its author; until it is fixed, `denywins pause` it or take it out of denywins.toml",
            )),
        }
    }
}

fn is_served(import: &str) -> bool {
    let mut numbers = import.rsplit('@').next().unwrap_or_default().split('.').map(str::parse::<u32>);
    let (major, newest) = INTERFACE_VERSION;
    numbers.next() == Some(Ok(major)) && numbers.next().is_some_and(|minor| minor.is_ok_and(|minor| minor <= newest))
}

/// A guest has no stderr, so this is where Python and JavaScript leave an exception.
fn last_notice(state: &State) -> String {
    state.notices.last().map(|notice| format!("; its last notice was \"{notice}\"")).unwrap_or_default()
}

fn explain(error: &wasmtime::Error) -> String {
    match error.downcast_ref::<Trap>() {
        Some(Trap::OutOfFuel) => "it ran out of fuel".to_owned(),
        Some(Trap::StackOverflow) => "it overflowed its stack".to_owned(),
        Some(Trap::UnreachableCodeReached) => "it trapped, as a panic or an uncaught exception does".to_owned(),
        Some(trap) => format!("it trapped ({trap})"),
        None => text::line(&format!("{error:#}"), 400),
    }
}
