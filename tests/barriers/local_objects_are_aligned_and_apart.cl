// run: fill([1; 5], local(5), local(640)) global=5 local=5 => [0; 5]
kernel void fill(global int *errors, local char *odd_argument, local long16 *wide_argument) {
    local char odd[5];
    local double16 wide[5];
    int me = get_local_id(0), other = 4 - me;
    odd[me] = me;
    wide[me] = me + 10;
    odd_argument[me] = me + 20;
    wide_argument[me] = me + 30;
    barrier(CLK_LOCAL_MEM_FENCE);
    errors[me] = ((size_t)wide | (size_t)wide_argument) % 128 || odd[other] != other || any(wide[other] != other + 10)
        || odd_argument[other] != other + 20 || any(wide_argument[other] != other + 30);
}
