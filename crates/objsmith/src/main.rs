#[cfg(target_os = "linux")]
mod heap;

#[cfg(target_os = "linux")]
#[global_allocator]
static HEAP: heap::Heap = heap::Heap::new();

fn main() -> std::process::ExitCode {
    objsmith::cli::run(std::env::args_os().collect()).into()
}
