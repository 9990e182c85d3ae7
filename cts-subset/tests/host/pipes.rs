use crate::prelude::*;

const SOURCE: &str = "
kernel void put(write_only pipe int to, global int *failures, int first) {
    int value = first + get_global_id(0);
    if (write_pipe(to, &value) != 0) atomic_inc(failures);
}
kernel void get(read_only pipe int from, global int *out) {
    int value = -1;
    read_pipe(from, &value);
    out[get_global_id(0)] = value;
}
kernel void count(read_only pipe int from, global int *out) {
    out[0] = get_pipe_num_packets(from);
    out[1] = get_pipe_max_packets(from);
}
#define TOGETHER(SCOPE, SIZE, ID) \\
kernel void SCOPE##_put(write_only pipe int to) { \\
    int value = get_global_id(0); \\
    reserve_id_t id = SCOPE##_reserve_write_pipe(to, SIZE); \\
    if (is_valid_reserve_id(id)) { write_pipe(to, id, ID, &value); SCOPE##_commit_write_pipe(to, id); } \\
} \\
kernel void SCOPE##_get(read_only pipe int from, global int *out) { \\
    reserve_id_t id = SCOPE##_reserve_read_pipe(from, SIZE); \\
    if (is_valid_reserve_id(id)) { read_pipe(from, id, ID, out + get_global_id(0)); SCOPE##_commit_read_pipe(from, id); } \\
}
TOGETHER(work_group, get_local_size(0), get_local_id(0))
#ifdef SUB_GROUPS
TOGETHER(sub_group, get_sub_group_size(), get_sub_group_local_id())
#endif
kernel void too_many_then_two(write_only pipe int to, global int *out) {
    out[0] = is_valid_reserve_id(reserve_write_pipe(to, 1000));
    reserve_id_t id = reserve_write_pipe(to, 2);
    for (int index = 1; index >= 0; index--) write_pipe(to, id, index, &index);
    commit_write_pipe(to, id);
}";

struct Fixture {
    program: Program,
    pipe: Mem,
    s: Session,
}

impl Fixture {
    fn new(capacity: u32, options: &str) -> Option<Fixture> {
        let s = Some(Session::new()).filter(|s| s.has_feature("__opencl_c_pipes"))?;
        let pipe = make!(Mem, clCreatePipe(s.context.raw(), 0, 4, capacity, null())).unwrap();
        Some(Fixture { program: s.build(SOURCE, &format!("-cl-std=CL3.0 {options}")).unwrap(), pipe, s })
    }

    /// Runs a kernel on the pipe, a buffer of so many zeros, and other arguments. Gives the buffer.
    fn run(&self, name: &str, items: usize, outputs: usize, others: &[&dyn Argument]) -> Vec<i32> {
        let (kernel, out) = (self.program.kernel(name).unwrap(), self.s.buffer(&vec![0i32; outputs]));
        self.s.launch(&kernel, &[items], None, &[&[&self.pipe as &dyn Argument, &out], others].concat()).unwrap();
        self.s.read(&out)
    }
}

#[test]
fn packets_pass_once_and_wrap_around() {
    let Some(f) = Fixture::new(100_000, "") else { return };
    assert_eq!(info!(clGetPipeInfo(f.pipe.raw(), CL_PIPE_MAX_PACKETS)), Ok(100_000u32));
    for first in [0, 70_000, 140_000] {
        assert_eq!(f.run("put", 70_000, 1, &[&first]), [0]);
        assert_eq!(f.run("count", 1, 2, &[]), [70_000, 100_000]);
        let mut packets = f.run("get", 70_000, 70_000, &[]);
        packets.sort();
        assert!(packets.into_iter().eq(first..first + 70_000));
    }
}

#[test]
fn a_full_or_empty_pipe_refuses() {
    let Some(f) = Fixture::new(10, "") else { return };
    assert_eq!(f.run("put", 25, 1, &[&0]), [15]);
    assert_eq!(f.run("get", 14, 14, &[]).iter().filter(|&&packet| packet == -1).count(), 4);
    assert_eq!(f.run("too_many_then_two", 1, 1, &[]), [0]);
    assert_eq!([f.run("get", 1, 1, &[]), f.run("get", 1, 1, &[])], [[0], [1]]);
}

#[test]
fn groups_and_sub_groups_reserve_together() {
    let Some(f) = Fixture::new(640, "-DSUB_GROUPS") else { return };
    for scope in ["work_group", "sub_group"] {
        let [put, get] = ["put", "get"].map(|verb| f.program.kernel(&format!("{scope}_{verb}")).unwrap());
        let out = f.s.buffer(&[0i32; 640]);
        f.s.launch(&put, &[640], Some(&[64]), &[&f.pipe]).unwrap();
        f.s.launch(&get, &[640], Some(&[64]), &[&f.pipe, &out]).unwrap();
        let mut packets = f.s.read::<i32>(&out);
        assert!(packets.chunks(4).all(|run| run.iter().copied().eq(run[0]..run[0] + 4)), "{scope}");
        packets.sort();
        assert!(packets.into_iter().eq(0..640), "{scope}");
    }
}
