//! Formats, sorts and parses with `core`, then panics and unwinds through two destructors.
#![no_std]
#![no_main]
#![feature(lang_items)]

use core::fmt::{self, Write};
use core::hint::black_box;
use core::sync::atomic::{AtomicU8, Ordering};

extern "C-unwind" {
    fn putchar(letter: i32) -> i32;
    fn pthread_exit(result: usize) -> !;
    fn __gcc_personality_v0(version: i32, actions: i32, class: u64, exception: usize, context: usize) -> i32;
}

struct Output;

impl Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| unsafe { drop(putchar(byte.into())) });
        Ok(())
    }
}

macro_rules! show {
    ($($words:tt)*) => { writeln!(Output, $($words)*).unwrap() };
}

#[derive(Debug)]
enum Shape {
    Circle { radius: f64 },
    Label(&'static str, char),
}

struct Noisy(u32);

impl Drop for Noisy {
    fn drop(&mut self) {
        show!("dropped {}", self.0);
    }
}

#[inline(never)]
fn pick(numbers: &[i16], index: usize) -> i16 {
    let _inner = Noisy(2);
    numbers[index]
}

#[no_mangle]
extern "C-unwind" fn main() -> i32 {
    static COUNT: AtomicU8 = AtomicU8::new(250);
    let _outer = Noisy(1);
    let mut numbers = black_box([5i16, -3, 99, 0, -70, 12]);
    numbers.sort_unstable();
    show!("{numbers:?} {:?}", numbers.iter().map(|n| n.checked_mul(400)).last());
    show!("{:?}", black_box([Shape::Circle { radius: 0.1 + 0.2 }, Shape::Label("né\n", 'ß')]));
    let wide = black_box(u128::MAX / 7);
    show!("{wide} {:#x} {:?}", wide.rotate_left(5) % 1_000_003, wide.checked_mul(8));
    show!("{:?} {:.3e} {}", black_box("2.5e-3").parse::<f32>(), black_box(12345.678f64), black_box(-1e30f32) as i64);
    COUNT.fetch_add(10, Ordering::SeqCst);
    show!("{COUNT:?}");
    pick(&numbers, black_box(6)).into()
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    show!("{}", info.message());
    unsafe { pthread_exit(0) }
}

#[lang = "eh_personality"]
unsafe extern "C" fn personality(version: i32, actions: i32, class: u64, exception: usize, context: usize) -> i32 {
    __gcc_personality_v0(version, actions, class, exception, context)
}
