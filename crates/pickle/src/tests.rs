//! The constants were written by Python's `pickle.dumps`.

use crate::{Fault, Id, Pickle, Value};

const PROTOCOL_2: &[u8] = b"\x80\x02}q\x00(X\x01\x00\x00\x00nq\x01]q\x02(N\x88\x89K\x00K\xffM\x00\x01J\xff\xff\xff\
    \xff\x8a\x05\x00\x00\x00\x80\x00\x8a\x08\x00\x00\x00\x00\x00\x00\x00\x80\x8a\x09\x00\x00\x00\x00\x00\x00\x00\x00\x01G?\xf8\
    \x00\x00\x00\x00\x00\x00eX\x01\x00\x00\x00tq\x03)X\x02\x00\x00\x00\xc3\xa9q\x04\x85q\x05(K\x01K\
    \x02K\x03K\x04tq\x06\x87q\x07X\x06\x00\x00\x00sharedq\x08]q\x09(]q\x0aK\
    \x01ah\x0aeX\x01\x00\x00\x00oq\x0bccollections\x0aOrdere\
    dDict\x0aq\x0c)Rq\x0dX\x01\x00\x00\x00aq\x0eK\x01su.";
const PROTOCOL_5: &[u8] = b"\x80\x05\x95\x9a\x00\x00\x00\x00\x00\x00\x00}\x94(\x8c\x01n\x94]\x94(N\x88\x89K\x00K\xffM\x00\x01J\
    \xff\xff\xff\xff\x8a\x05\x00\x00\x00\x80\x00\x8a\x08\x00\x00\x00\x00\x00\x00\x00\x80\x8a\x09\x00\x00\x00\x00\x00\x00\x00\x00\x01\
    G?\xf8\x00\x00\x00\x00\x00\x00e\x8c\x01t\x94)\x8c\x02\xc3\xa9\x94\x85\x94(K\x01K\x02K\x03K\x04t\
    \x94\x87\x94\x8c\x06shared\x94]\x94(]\x94K\x01ah\x0ae\x8c\x01o\x94\x8c\x0bcol\
    lections\x94\x8c\x0bOrderedDict\x94\x93\x94)R\x94\x8c\x01a\x94\
    K\x01su.";
/// `[b"ab", bytearray(b"c"), {1}, frozenset([2]), "\udc80", argparse.Namespace(lr=0.5)]`
const NEWER: &[u8] = b"\x80\x05\x95T\x00\x00\x00\x00\x00\x00\x00]\x94(C\x02ab\x94\x96\x01\x00\x00\x00\x00\x00\x00\x00c\x94\x8f\x94\
    (K\x01\x90(K\x02\x91\x94\x8c\x03\xed\xb2\x80\x94\x8c\x08argparse\x94\x8c\x09Name\
    space\x94\x93\x94)\x81\x94}\x94\x8c\x02lr\x94G?\xe0\x00\x00\x00\x00\x00\x00sbe.";

fn show(pickle: &Pickle<'_>, id: Id) -> String {
    let list = |items| Vec::from_iter(pickle.items(items).iter().map(|&id| show(pickle, id))).join(" ");
    match pickle[id] {
        Value::Integer(number) => number.to_string(),
        Value::Text(text) => text.into(),
        Value::Tuple(items) => format!("({})", list(items)),
        Value::List(items) => format!("[{}]", list(items)),
        Value::Set(items) => format!("<{}>", list(items)),
        Value::Dict(items) => format!("{{{}}}", list(items)),
        Value::Call { function, state: Some(state), .. } => {
            pickle.global(function).unwrap() + &show(pickle, state)
        }
        other => format!("{other:?}"),
    }
}

fn read(bytes: &[u8]) -> Result<String, Fault> {
    Pickle::parse(bytes, 1000).map(|pickle| show(&pickle, pickle.root())).map_err(|error| error.fault)
}

#[test]
fn plain_values_are_kept() {
    let plain = "{n [None Bool(true) Bool(false) 0 255 256 -1 2147483648 -9223372036854775808 \
        BigInteger([0, 0, 0, 0, 0, 0, 0, 0, 1]) Float(1.5)] t (() (é) (1 2 3 4)) shared [[1] [1]] o {a 1}}";
    assert_eq!(read(PROTOCOL_2).unwrap(), plain);
    assert_eq!(read(PROTOCOL_5).unwrap(), plain);
    assert_eq!(
        read(NEWER).unwrap(),
        "[Bytes([97, 98]) Bytes([99]) <1> <2> InvalidText([237, 178, 128]) argparse.Namespace{lr Float(0.5)}]"
    );
}

#[test]
fn lists_that_grow_in_turn_keep_their_items_in_linear_room() {
    let turns = (0..=255)
        .cycle()
        .take(5000)
        .flat_map(|byte| [0, 1].map(|list| [b'h', list, b'K', byte, b'a', b'0']).concat());
    let bytes = [b"]q\0]q\x01", &Vec::from_iter(turns)[..], b"\x86."].concat();
    let pickle = Pickle::parse(&bytes, u32::MAX).unwrap();
    for &list in pickle.sequence(pickle.root()).unwrap() {
        let numbers = pickle.sequence(list).unwrap().iter().map(|&id| pickle.integer(id).unwrap());
        assert!(numbers.eq((0..=255).cycle().take(5000)));
    }
    assert!(pickle.items.len() <= 4 * 10_000);
}

#[test]
fn faults_are_told_apart() {
    assert_eq!(read(b"."), Err(Fault::Empty));
    assert_eq!(read(b"Nr\xff\xff\xff\xff."), Err(Fault::Opcode(b'r')));
    assert_eq!(read(b"h\0."), Err(Fault::Opcode(b'h')));
    assert_eq!(read(b"\x8d\xff\xff\xff\xff\0\0\0\0."), Err(Fault::CutShort(Some(0x8d))));
    assert_eq!(read(&[b'N'; 1001]), Err(Fault::TooLong(1000)));
}

#[test]
fn every_cut_is_noticed_and_no_changed_byte_panics() {
    for whole in [PROTOCOL_2, PROTOCOL_5, NEWER] {
        for at in 0..whole.len() {
            assert!(matches!(read(&whole[..at]), Err(Fault::CutShort(_))), "cut at {at}");
            let mut changed = whole.to_vec();
            for byte in 0..=255 {
                changed[at] = byte;
                assert!(
                    Pickle::parse(&changed, 1000).err().is_none_or(|error| error.position <= whole.len())
                );
            }
        }
    }
}
