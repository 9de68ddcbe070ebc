#include <errno.h>
#include "values.tk.h"
#include "expect.h"

static tanoak_context *context;

static void names(void) {
    tk_error odd;
    tk_Empty empty = {0};
    int32_t r;
    memset(&odd, 0, sizeof odd);
    odd.int_ = odd.int_2 = odd.a_b = odd.class_ = odd.NULL_ = odd.unnamed = odd.errno_ = 100;
    odd.a_b_2 = 1;
    SUCCEEDS(tk_while(context, odd, 2, 5, empty, &r));
    EXPECT(r == 15);
    FAILS(tk_while(context, odd, 2, 0, empty, &r), TANOAK_FAILED, "error: 100%d {} \"%s");
}

static void arrays(void) {
    tk_Point points[] = {{1, 2}, {3, 4}};
    tk_tensor_NxPoint path = {points, {2}, NULL};
    tk_tensor_Nxf64_wrt_Point slope;
    double y;
    SUCCEEDS(tk_height_gradient(context, path, 1, &slope));
    EXPECT(slope.sizes[0] == 2 && slope.data[0].y == 0 && slope.data[1].y == 8);
    tk_tensor_Nxf64_wrt_Point_release(slope);
    FAILS(tk_height(context, path, 7, &y), TANOAK_FAILED, "index 7 is out of bounds");
    path.sizes[0] = -1;
    FAILS(tk_height(context, path, 0, &y), TANOAK_BAD_ARGUMENT, "sizes");

    /* C pads these otherwise than compiled code does. */
    tk_Padded padded[] = {{{1.5, -3}, false}, {{2.5, -4}, true}}, second;
    tk_tensor_NxPadded all = tk_tensor_NxPadded_new(padded, 2), flipped;
    SUCCEEDS(tk_flip(context, all, &flipped, &second));
    EXPECT(second.inner._0 == 2.5 && second.inner._1 == -4 && second.flag);
    EXPECT(tk_tensor_NxPadded_at(flipped, 0).flag && !tk_tensor_NxPadded_at(all, 0).flag);
    tk_tensor_NxPadded_release(all);
    tk_tensor_NxPadded_release(flipped);

    tk_Rose leaves[] = {{3, {NULL, {0}, NULL}}, {5, {NULL, {0}, NULL}}};
    tk_Rose rose = {2, tk_tensor_NxRose_new(leaves, 2)};
    tk_Rose_tangent d_rose;
    SUCCEEDS(tk_product_gradient(context, rose, &d_rose));
    EXPECT(d_rose.label == 15 && tk_tensor_NxRose_tangent_at(d_rose.children, 1).label == 6);
    tk_Rose_release(rose);
    tk_Rose_tangent_release(d_rose);
}

static void unions_and_strings(void) {
    double pair[] = {1, 2};
    char text[16];
    tk_tensor_2xf64 numbers = {pair, {2}, NULL};
    tk_Shape named = tk_Shape_Named(tanoak_string_from_utf8("zo\xC3\xAB \xF0\x9F\x8C\xB3"), numbers), back;
    tanoak_string word;
    SUCCEEDS(tk_same(context, named, &back, &word));
    tk_Shape_release(named);
    pair[1] = 0; /* No result points into the caller's memory. */
    EXPECT(back.tag == tk_Shape_is_Named && back.as.Named._1.data[1] == 2);
    EXPECT(back.as.Named._0.size == 5 && back.as.Named._0.data[4] == 0x1F333);
    EXPECT(tanoak_string_to_utf8(back.as.Named._0, text, sizeof text) == 9);
    EXPECT(!strcmp(text, "zo\xC3\xAB \xF0\x9F\x8C\xB3"));
    EXPECT(tanoak_string_to_utf8(word, text, 4) == 7 && !strcmp(text, "gr"));
    tk_Shape_release(back);
    tanoak_string_release(word);

    tk_Point centre = {1, 2};
    SUCCEEDS(tk_same(context, tk_Shape_Circle(centre, 3), &back, &word));
    EXPECT(back.as.Circle.centre.x == 1 && back.as.Circle.centre.y == 2 && back.as.Circle.radius == 3);
    tanoak_string_release(word);
    named = tk_Shape_Named(tanoak_string_from_utf8("\xC3"), numbers);
    FAILS(tk_same(context, named, &back, &word), TANOAK_BAD_ARGUMENT, "string");
    numbers.sizes[0] = 1;
    named = tk_Shape_Named(tanoak_string_from_utf8(""), numbers);
    FAILS(tk_same(context, named, &back, &word), TANOAK_BAD_ARGUMENT, "sizes");
    tk_Shape_release(named);
}

static void sharing(void) {
    double numbers[] = {7};
    tk_tensor_Nxf64 row = {numbers, {1}, NULL};
    tk_Dag *leaf = tk_Dag_Leaf(row), *top, *at;
    numbers[0] = 0; /* The constructor made a copy. */
    SUCCEEDS(tk_tower(context, leaf, 500, &top));
    tk_Dag_release(leaf);
    for (at = top; tk_Dag_tag_of(at) == tk_Dag_is_Fork; at = tk_Dag_Fork_0(at))
        EXPECT(tk_Dag_Fork_0(at) == tk_Dag_Fork_1(at));
    EXPECT(at == leaf && tk_Dag_Leaf_0(at).data[0] == 7);
    tk_Dag_release(top);
}

static void memory(void) {
    double cells[] = {1, 2, 3, 4}, r;
    tk_memref_Nxf64 written = {cells + 1, {3}, NULL};
    tk_memref_Nxf64_2 backwards = {cells + 2, {3}, {-1}, NULL};
    SUCCEEDS(tk_relay(context, 3, written, backwards, &r));
    EXPECT(r == 9 && cells[2] == 9);
    SUCCEEDS(tk_relay_gradient(context, 5, written, backwards, &r));
    EXPECT(r == 10 && cells[2] == 25);

    SUCCEEDS(tk_fresh(context, 3, &written));
    tk_memref_Nxf64_2 middle = {written.data + 1, {1}, {1}, written.owner};
    SUCCEEDS(tk_relay_gradient(context, 4, written, middle, &r));
    EXPECT(r == 8 && written.data[1] == 16);
    middle.sizes[0] = 3;
    FAILS(tk_relay(context, 4, written, middle, &r), TANOAK_BAD_ARGUMENT, "outside its owner");
    tk_memref_Nxf64_2 unowned = {written.data, {1}, {1}, NULL};
    FAILS(tk_relay(context, 4, written, unowned, &r), TANOAK_BAD_ARGUMENT, "only one has an owner");
    tk_memref_Nxf64_release(written);
}

int main(void) {
    context = tanoak_context_new();
    names();
    arrays();
    unions_and_strings();
    sharing();
    memory();
    tanoak_context_free(context);
    puts("done");
    return 0;
}
