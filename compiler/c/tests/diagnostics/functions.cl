int odd(int n);
int even(int n) { return n == 0 || odd(n - 1); }
int odd(int n) { return n != 0 && even(n - 1); }
float odd(int n);
void helper(void) { local int x; goto missing; }
int counter;
kernel int k(bool flag) { switch (1) { case 1: case 1: break; } continue; }
