/* The native methods of Stacks.java. */
#include <jni.h>
#include <stdlib.h>

JNIEXPORT void Java_Stacks_allocate(JNIEnv *env, jclass stacks, jint size)
{
    void *volatile block = malloc((size_t)size);

    (void)env, (void)stacks;
    free(block);
}

JNIEXPORT void Java_Stacks_callBack(JNIEnv *env, jclass stacks, jlong path)
{
    (*env)->CallStaticVoidMethod(env, stacks,
                                 (*env)->GetStaticMethodID(env, stacks, "step", "(J)V"), path);
}
