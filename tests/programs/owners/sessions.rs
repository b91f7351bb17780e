// One line allocates at many places in the standard library.
use std::collections::{BTreeMap, HashMap};

#[derive(Clone)]
struct Session {
    _name: String,
    _seen: BTreeMap<u32, Vec<u8>>,
}

#[inline(never)]
fn remember(map: &mut HashMap<String, Session>, id: u32, session: &Session) {
    map.insert(format!("session {}", id), session.clone()); // owner
}

fn main() {
    let session = Session { _name: "x".repeat(100), _seen: BTreeMap::from([(1, vec![0; 100])]) };
    let mut map = HashMap::new();

    for id in 0..1000 {
        remember(&mut map, id, &session);
    }
    std::mem::forget(map);
}
