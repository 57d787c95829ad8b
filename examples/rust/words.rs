#![no_std]

use core::ffi::{c_char, c_int};

unsafe extern "C" {
    fn printf(format: *const c_char, ...) -> c_int;
    safe fn abort() -> !;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}

/// `core` refers to it, but a panic aborts before anything unwinds.
#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() {}

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    let mut split = "to be or not to be".split(' ');
    let mut words: [&str; 6] = core::array::from_fn(|_| split.next().unwrap());
    words.sort_unstable();
    let runs = || words.chunk_by(|a, b| a == b);
    let times = runs().find(|run| run[0] == "be").map_or(0, <[_]>::len);
    unsafe { printf(c"%zu words, 'be' %zu times\n".as_ptr(), runs().count(), times) };
    0
}
