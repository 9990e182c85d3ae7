//! Work-group and sub-group functions, in groups that end with a short sub-group.

use cranecl_cts_subset::{Session, at_each_isa};

const GROUP: usize = 43;
const TYPES: &[&str] = &["int", "long", "float", "double"];

/// What a work-item can see of those that run a function with it.
struct Team {
    /// Its own number.
    me: usize,
    /// Their numbers and values.
    members: Vec<(usize, i64)>,
}

impl Team {
    fn all(&self) -> impl Iterator<Item = i64> {
        self.those(|_| true)
    }

    fn those(&self, wanted: impl Fn(usize) -> bool) -> impl Iterator<Item = i64> {
        self.members.iter().filter(move |member| wanted(member.0)).map(|member| member.1)
    }

    fn before(&self) -> impl Iterator<Item = i64> {
        self.those(|other| other < self.me)
    }

    fn up_to(&self) -> impl Iterator<Item = i64> {
        self.those(|other| other <= self.me)
    }

    fn at(&self, number: usize) -> Option<i64> {
        self.those(|other| other == number).next()
    }
}

/// An expression of `x` and `me`, and its value where that is defined.
type Case = (&'static str, fn(&Team) -> Option<i64>);

/// `team` gives a work-item's team and its number there. Only those whose `x` is at least `least` take part.
fn check(extension: &str, types: &[&str], cases: &[Case], team: &str, least: i64) {
    at_each_isa(|| {
        let (session, mut random) = (Session::new(), fastrand::Rng::with_seed(1));
        if !extension.is_empty() && !session.has_extension(extension) {
            return;
        }
        let values: Vec<i64> = (0..2 * GROUP).map(|_| random.i64(-50..50)).collect();
        for (ty, (expression, expected)) in types.iter().flat_map(|ty| cases.iter().map(move |case| (ty, case))) {
            let source = format!(
                "kernel void k(global long4 *out, global long *in) {{
                    size_t i = get_global_id(0);
                    uint2 place = (uint2)({team});
                    uint me = place.y;
                    {ty} x = in[i];
                    if (x >= {least}) out[i] = (long4)((long)({expression}), get_group_id(0) * 100 + place.x, me, 1);
                }}"
            );
            let out = session.buffer(&[[0i64; 4]; 2 * GROUP]);
            let kernel = session.kernel(source, "-cl-std=CL3.0");
            session.launch(&kernel, &[2 * GROUP], Some(&[GROUP]), &[&out, &session.buffer(&values)]).unwrap();
            let rows = session.read::<[i64; 4]>(&out);
            for (row, &value) in rows.iter().zip(&values) {
                assert_eq!(row[3] == 1, value >= least);
                let mates = rows.iter().zip(&values).filter(|(other, _)| other[3] == 1 && other[1] == row[1]);
                let team =
                    Team { me: row[2] as usize, members: mates.map(|(other, &x)| (other[2] as usize, x)).collect() };
                if value >= least
                    && let Some(wanted) = expected(&team)
                {
                    assert_eq!(row[0], wanted, "{ty} {expression} in {} of {:?}", team.me, team.members);
                }
            }
        }
    });
}

const SUB_GROUP: &str = "get_sub_group_id(), get_sub_group_local_id()";

#[test]
fn work_groups() {
    let cases: [Case; 6] = [
        ("work_group_reduce_add(x) + work_group_reduce_min(x)", |t| Some(t.all().sum::<i64>() + t.all().min()?)),
        ("work_group_scan_inclusive_max(x)", |t| t.up_to().max()),
        ("work_group_scan_exclusive_add(work_group_broadcast(x, 7))", |t| Some(t.at(7)? * t.me as i64)),
        ("work_group_scan_exclusive_add(x)", |t| Some(t.before().sum())),
        ("!!work_group_any(x > 47)", |t| Some(t.all().any(|x| x > 47).into())),
        ("!!work_group_all(x < 48)", |t| Some(t.all().all(|x| x < 48).into())),
    ];
    check("", TYPES, &cases, "0, get_local_id(0)", -50);
}

#[test]
fn large_work_groups_are_reduced() {
    let source = "kernel void k(global int *x) { x[get_global_id(0)] = work_group_reduce_add(x[get_global_id(0)]); }";
    at_each_isa(|| {
        let session = Session::new();
        let kernel = session.kernel(source, "-cl-std=CL3.0");
        for size in [1024, 1025, 2999, 4096] {
            let values = session.buffer(&Vec::from_iter(0..size));
            session.launch(&kernel, &[size as usize], Some(&[size as usize]), &[&values]).unwrap();
            assert_eq!(session.read::<i32>(&values), vec![size * (size - 1) / 2; size as usize]);
        }
    });
}

#[test]
fn whole_sub_groups() {
    let cases: [Case; 10] = [
        ("get_sub_group_size()", |t| Some(t.members.len() as i64)),
        ("sub_group_reduce_add(x)", |t| Some(t.all().sum())),
        ("sub_group_reduce_max(x)", |t| t.all().max()),
        ("sub_group_scan_inclusive_min(x)", |t| t.up_to().min()),
        ("sub_group_scan_exclusive_add(x)", |t| Some(t.before().sum())),
        ("sub_group_broadcast(x, 2)", |t| t.at(2)),
        ("!!sub_group_any(x > 40)", |t| Some(t.all().any(|x| x > 40).into())),
        ("sub_group_shuffle(x, me * 3 % 4)", |t| t.at(t.me * 3 % 4)),
        ("sub_group_shuffle_xor(x, 1)", |t| t.at(t.me ^ 1)),
        ("intel_sub_group_shuffle_down(x, -x, 2)", |t| t.at(t.me + 2)),
    ];
    check("cl_intel_subgroups", TYPES, &cases, SUB_GROUP, -50);
}

const INTEL_SHUFFLES: &[Case] = &[
    ("intel_sub_group_shuffle(x, me * 3 % 4)", |t| t.at(t.me * 3 % 4)),
    ("intel_sub_group_shuffle_xor(x, 2)", |t| t.at(t.me ^ 2)),
    ("intel_sub_group_shuffle_down(x, x, 3)", |t| t.at(t.me + 3)),
    ("intel_sub_group_shuffle_up(x, x, 1)", |t| t.at(t.me.checked_sub(1)?)),
];

const INTEL_NARROW: &[Case] = &[
    ("intel_sub_group_broadcast(x, 2)", |t| t.at(2)),
    ("(char)intel_sub_group_reduce_add(x)", |t| Some((t.all().sum::<i64>() as i8).into())),
    ("intel_sub_group_reduce_min(x)", |t| t.all().min()),
    ("intel_sub_group_scan_inclusive_max(x)", |t| t.up_to().max()),
    ("intel_sub_group_scan_exclusive_min(x)", |t| t.before().min()),
];

#[test]
fn intel_chars() {
    check("cl_intel_subgroups_char", &["char"], &[INTEL_SHUFFLES, INTEL_NARROW].concat(), SUB_GROUP, -50);
}

#[test]
fn intel_shorts() {
    check("cl_intel_subgroups_short", &["short"], &[INTEL_SHUFFLES, INTEL_NARROW].concat(), SUB_GROUP, -50);
}

#[test]
fn intel_longs() {
    check("cl_intel_subgroups_long", &["long"], INTEL_SHUFFLES, SUB_GROUP, -50);
}

#[test]
fn divergent_sub_groups() {
    let cases: [Case; 9] = [
        ("!!sub_group_elect()", |t| Some((t.members[0].0 == t.me).into())),
        ("sub_group_broadcast_first(x)", |t| Some(t.members[0].1)),
        ("sub_group_ballot(x > 9).x", |t| Some(t.members.iter().map(|&(id, x)| i64::from(x > 9) << id).sum())),
        ("sub_group_ballot_exclusive_scan(sub_group_ballot(1))", |t| Some(t.before().count() as i64)),
        ("sub_group_non_uniform_reduce_add(x)", |t| Some(t.all().sum())),
        ("sub_group_non_uniform_scan_inclusive_max(x)", |t| t.up_to().max()),
        ("sub_group_non_uniform_scan_exclusive_add(x)", |t| Some(t.before().sum())),
        ("sub_group_non_uniform_reduce_xor((int)x)", |t| t.all().reduce(|a, b| a ^ b)),
        ("sub_group_clustered_reduce_mul(x, 4)", |t| Some(t.those(|other| other / 4 == t.me / 4).product())),
    ];
    check("cl_khr_subgroup_clustered_reduce", TYPES, &cases, SUB_GROUP, -20);
}
