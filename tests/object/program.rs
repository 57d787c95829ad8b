#![no_std]
#![no_main]

use core::fmt::Write;

unsafe extern "C" {
    fn putchar(character: i32) -> i32;
    fn abort() -> !;
}

struct Console;

impl Write for Console {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        text.bytes().for_each(|byte| unsafe { _ = putchar(byte.into()) });
        Ok(())
    }
}

#[derive(Debug)]
pub enum Shape {
    Dot,
    Square(u8),
    Band { width: u64, height: f32 },
}

#[inline(never)]
pub fn area(shape: &Shape) -> u128 {
    match *core::hint::black_box(shape) {
        Shape::Dot => 0,
        Shape::Square(side) => u128::from(side).pow(2),
        Shape::Band { width, height } => u128::from(width) * height as u128,
    }
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    for shape in &[Shape::Band { width: u64::MAX, height: 2.5 }, Shape::Square(200), Shape::Dot] {
        _ = writeln!(Console, "{shape:?} {}", area(core::hint::black_box(shape)));
    }
    0
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { abort() }
}
