// sessions SCENE [MILLISECONDS]
// As scenes.c, for Rust. Its one scene is a map that keeps every session.
use std::collections::HashMap;
use std::time::{Duration, Instant};

#[inline(never)]
fn remember(sessions: &mut HashMap<String, Vec<u8>>, id: u64) {
    sessions.insert(format!("session-{}", id), vec![1; 300]); // sessions
}

fn main() {
    let given = std::env::args().nth(2).map_or(0, |text| text.parse::<u64>().unwrap());
    let cache: Vec<Vec<u8>> = (0..256).map(|i| vec![i as u8 | 1; 64 << 10]).collect();
    let mut sessions = HashMap::new();

    println!("{}", std::process::id());
    let start = Instant::now();
    for tick in 0..if given > 0 { given / 10 } else { 6000 } {
        std::thread::sleep(Duration::from_millis(10 * tick).saturating_sub(start.elapsed()));
        for id in 10 * tick..10 * tick + 10 {
            remember(&mut sessions, id);
        }
    }
    std::process::exit((cache[given as usize % 256][0] == 0) as i32);
}
