use cranecl_ir::{ImageAccess, ImageShape, ParameterKind, Space};
use cranecl_spirv::{specialisation_constants, translate};

const SAMPLE: &[u8] = include_bytes!("sample.spv");

#[test]
fn a_module_describes_its_kernels() {
    let translated = translate(SAMPLE, &[], false).unwrap();
    let [kernel, block] = &translated.module.kernels[..] else { panic!("{:?}", translated.module.kernels) };
    assert_eq!((&*kernel.name, kernel.required_group_size), ("sample", Some([8, 1, 1])));
    let kinds: Vec<_> = kernel.parameters.iter().map(|parameter| parameter.kind).collect();
    let expected = [
        ParameterKind::Pointer(Space::Global),
        ParameterKind::Aggregate { size: 32, align: 16 },
        ParameterKind::Pipe { is_written: false },
        ParameterKind::Image(ImageShape::TwoD, ImageAccess::ReadOnly),
        ParameterKind::Pointer(Space::Local),
    ];
    assert_eq!(kinds, expected);
    assert!(!block.is_public() && translated.imports.is_empty());
}

#[test]
fn both_byte_orders_are_read() {
    let swapped: Vec<u8> = SAMPLE.chunks(4).flat_map(|word| word.iter().rev()).copied().collect();
    assert_eq!(translate(&swapped, &[], false).unwrap().module.kernels.len(), 2);
}

#[test]
fn a_function_may_ask_not_to_be_optimised() {
    let mut words: Vec<u32> = SAMPLE.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect();
    let (op_function, op_capability) = (5 << 16 | 54, 2 << 16 | 17);
    let function = words.iter().position(|&word| word == op_function).unwrap();
    words[function + 3] |= 0x10000;
    words.splice(5..5, [op_capability, 6094]);
    let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    assert_eq!(translate(&bytes, &[], false).unwrap().module.kernels.len(), 2);
}

#[test]
fn a_lost_saturation_is_refused() {
    let decorate = [3 << 16 | 71u32, 1_000_000, 28].map(u32::to_le_bytes).concat();
    let log = translate(&[&SAMPLE[..20], &decorate, &SAMPLE[20..]].concat(), &[], false).err().unwrap();
    assert!(log.contains("%1000000 has a conversion's decoration"), "{log}");
}

#[test]
fn a_damaged_module_is_refused_or_sound() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut below = |count: usize| random.usize(..count);
    let mut refused = 0;
    for _ in 0..3000 {
        let mut bytes = SAMPLE.to_vec();
        for _ in 0..=below(3) {
            bytes[4 * below(SAMPLE.len() / 4) + [0, 0, 0, 2, 3][below(5)]] = below(256) as u8;
        }
        let _ = specialisation_constants(&bytes);
        match translate(&bytes, &[], false) {
            Ok(sound) => sound.module.functions.iter().for_each(|function| cranecl_ir::verify(function).unwrap()),
            Err(log) => refused += usize::from(log.starts_with("error: SPIR-V: ")),
        }
    }
    assert!(refused > 1000, "{refused}");
}
