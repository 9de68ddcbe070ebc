#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define SUCCEEDS(call) EXPECT((call) == TANOAK_OK)
#define FAILS(call, status, text) EXPECT((call) == status && strstr(context->message, text))
