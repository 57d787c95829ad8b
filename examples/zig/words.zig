const std = @import("std");

pub fn main() !void {
    var arena = std.heap.ArenaAllocator.init(std.heap.page_allocator);
    defer arena.deinit();
    var counts = std.StringHashMap(u32).init(arena.allocator());
    var words = std.mem.tokenizeScalar(u8, "to be or not to be", ' ');
    while (words.next()) |word| {
        const entry = try counts.getOrPutValue(word, 0);
        entry.value_ptr.* += 1;
    }
    std.debug.print("{d} words, 'be' {d} times\n", .{ counts.count(), counts.get("be").? });
}
