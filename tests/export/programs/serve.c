/* Feeds numbers to the `serve` of tests/support/streams.py until the input ends. */
#include <stdio.h>
#include <stdlib.h>

void serve(void);

double read_number(void) {
    double number;
    if (scanf("%lf", &number) != 1) exit(0);
    return number;
}

void write_number(double number) { printf("%.17g\n", number); }

int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0); /* A failed cf.assert prints, then aborts. */
    for (;;) serve();
}
