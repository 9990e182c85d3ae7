//! Source and headers as people save them.

use std::fs;

use cranecl_cts_subset::*;

const HEADER: &str = "// caf\u{e9}\n#define TWO \\\n  2\nconstant int line = __LINE__;\n";
const SOURCE: &str = "#include \"my header.h\"
/* na\u{ef}ve */ constant char word[] = \"\u{e9}\\
x\";
kernel void k(global int *v) { v[0] = TWO; v[1] = line; v[2] = __LINE__; v[3] = word[sizeof word - 2]; }
";

#[test]
fn it_builds_and_counts_lines_like_clean_source() {
    let ways: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.chars().map(|latin1| latin1 as u8).collect(),
        |text| text.trim_end().into(),
    ];
    let (s, folder) = (Session::new(), tempfile::tempdir().unwrap());
    let folder = folder.path().join("mes donn\u{e9}es");
    fs::create_dir(&folder).unwrap();
    let options = format!("-I \"{}\"", folder.display());
    for save in ways {
        fs::write(folder.join("my header.h"), save(HEADER)).unwrap();
        let buffer = s.buffer(&[0i32; 4]);
        s.launch(&s.kernel(save(SOURCE), &options), &[1], None, &[&buffer]).unwrap();
        assert_eq!(s.read::<i32>(&buffer), [2, 4, 4, 'x' as i32]);

        fs::write(folder.join("my header.h"), save(&HEADER.replace("__LINE__", "nothing"))).unwrap();
        let log = s.build(save(SOURCE), &options).err().unwrap().log;
        assert!(log.contains("mes donn\u{e9}es/my header.h:4:21"), "{log}");
    }
}
