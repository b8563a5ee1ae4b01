use std::process::ExitCode;

use denywins::{cli, hook};

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    // The hook reads its own two flags: it must be quick, and must answer a usage error in the
    // client's terms.
    let hook_options = match arguments.next() {
        Some(command) if command == "hook" => hook::Options::parse(arguments),
        Some(_) => None,
        None => hook::Options::implied(),
    };
    if let Some(options) = hook_options {
        // Only the user's name is ever looked up, and only to find the home.
        if std::env::var_os("HOME").is_none_or(|home| home.is_empty()) {
            use_only_built_in_name_services();
        }
        hook::run(options);
    }
    use_only_built_in_name_services();
    cli::run()
}

/// A glibc inside the binary can crash when it loads the system's modules for names, such as systemd's.
fn use_only_built_in_name_services() {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    #[allow(unsafe_code)]
    // SAFETY: this is the signature in glibc's `nss.h`. The strings outlive the calls, and no other thread runs yet.
    unsafe {
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const std::ffi::c_char, services: *const std::ffi::c_char) -> i32;
        }
        __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr());
        __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
    }
}
