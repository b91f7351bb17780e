void plugin_call(void (*function)(void))
{
    function();
    __asm__ volatile("");
}
