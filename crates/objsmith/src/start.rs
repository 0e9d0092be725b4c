//! The command's entry on Linux with glibc.
//!
//! Rust's own also reads `/proc/self/maps` and maps a second stack, only to have a message for a stack overflow. That
//! takes a twentieth of a small run, and the limits keep every input within the stack. This does the rest of its work.

#![allow(unsafe_code)]

use std::ffi::c_int;

const PANICKED: c_int = 101;

#[unsafe(export_name = "main")]
extern "C" fn start() -> c_int {
    // SAFETY: there is no other thread yet, and the path ends in a zero.
    unsafe {
        // A closed pipe is then an error of the write.
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        // Otherwise an output file could take a closed stream's number, and receive its messages.
        for stream in 0..3 {
            if libc::fcntl(stream, libc::F_GETFD) == -1 && libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) == -1 {
                libc::abort();
            }
        }
    }
    std::panic::catch_unwind(super::main).map_or(PANICKED, |()| 0)
}
