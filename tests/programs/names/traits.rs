// Allocates from a method of a generic type.
mod shop {
    pub struct Cart<Item>(pub Vec<Item>);

    impl<Item> Cart<Item> {
        #[inline(never)]
        pub fn reserve(&mut self, count: usize) {
            self.0 = Vec::with_capacity(count); /* in reserve */
        }
    }
}

fn main() {
    let mut cart = shop::Cart::<u8>(Vec::new());
    cart.reserve(12344 + std::env::args().count());
    println!("{:p}", cart.0.as_ptr());
    std::mem::forget(cart);
}
