struct pair { int a int b; };
kernel void k(global int *p) {
    int x = 1
    p[0] = (x + 2;
    if (x +) { p[1] = 1; } else { p[1] = 2; }
    for (int i = 0; i < ; i++) p[i] = 0;
    flaot y = 1.5;
    p[2] = 09 + 'a;
}
}
