// Usage: Foreign LIBRARY CALLS
//
// As Stacks, but leaves Java and returns to it through java.lang.foreign, which needs Java 22.
import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;

public class Foreign {
    public static void main(String[] arguments) throws Throwable {
        FunctionDescriptor type = FunctionDescriptor.ofVoid(ValueLayout.JAVA_LONG);
        Linker linker = Linker.nativeLinker();
        MethodHandle outAndBack =
            linker.downcallHandle(linker.upcallStub(Stacks.HANDLE, type, Arena.global()), type);

        System.load(arguments[0]);
        for (long i = 0; i < Long.parseLong(arguments[1]); i++)
            outAndBack.invokeExact(i % 8);
        Stacks.print();
    }
}
