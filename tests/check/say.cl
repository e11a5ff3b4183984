void say(void) {
    printf("once\n");
}
