// Usage: Stacks LIBRARY CALLS SECONDS [virtual]
//
// Reaches a native allocation by seeded paths, while the JVM compiles, deoptimizes, collects and
// unloads. Prints each stack that Thread.getStackTrace gave, with its calls and bytes.
import java.io.InputStream;
import java.lang.invoke.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

public class Stacks {
    static final int THREADS = 3, PATHS = 300, ROUND = 500;
    static final Map<List<StackTraceElement>, long[]> seen = new HashMap<>();
    static final AtomicLong calls = new AtomicLong();
    static final MutableCallSite SITE = new MutableCallSite(findQuietly());
    static final MethodHandle HANDLE = SITE.dynamicInvoker();
    static final byte[] PLUGIN = bytesOf("Stacks$Plugin");
    static volatile LongConsumer plugin;
    static volatile Object garbage;
    static Shape shape = new Shape();

    static native void allocate(int size);

    static native void callBack(long path);

    static void leaf() {
        int size = 1 + ThreadLocalRandom.current().nextInt(1000);

        if (calls.get() % 4000 == 3999) // which deoptimizes frames that are on the stack
            SITE.setTarget(findQuietly());
        allocate(note(Thread.currentThread().getStackTrace(), size));
    }

    static synchronized int note(StackTraceElement[] trace, int size) {
        long[] sums = seen.computeIfAbsent(List.of(trace), key -> new long[2]);

        sums[0]++;
        sums[1] += size;
        return size;
    }

    public static void step(long path) throws Throwable {
        long rest = path >>> 4;

        switch ((int) path & 15) {
            case 0 -> leaf();
            case 1 -> small(rest);
            case 2 -> shape.draw(rest);
            case 3 -> Optional.of(rest).ifPresent(value -> quietly(value));
            case 4 -> { HANDLE.invokeExact(rest); }
            case 5 -> Stacks.class.getMethod("step", long.class).invoke(null, rest);
            case 6 -> new Made(rest).locked(rest);
            case 7 -> callBack(rest);
            case 8 -> loop(rest);
            case 9 -> caught(rest);
            case 10, 11 -> plugin.accept(rest);
            case 12 -> gr\u00f6\u00dfe\ud835\udc9c(rest);
            case 13 -> manyArguments(1, 2, 3, 4, 5, 6, 7, 8, rest);
            default -> smaller(rest);
        }
    }

    public static void quietly(long path) {
        try {
            step(path);
        } catch (Throwable error) {
            throw new AssertionError(error);
        }
    }

    static void small(long path) { smaller(path); }

    static void smaller(long path) { quietly(path); }

    static void gr\u00f6\u00dfe\ud835\udc9c(long path) { small(path); }

    static void manyArguments(long a, long b, long c, long d, long e, long f, long g, long h, long path) {
        small(path + a + h - b - g + c + f - d - e);
    }

    // It is long enough to be compiled while it runs.
    static void loop(long path) {
        long sum = 0;

        for (int i = 0, end = calls.get() < ROUND ? 100_000 : 100; i <= end; i++) {
            sum += i ^ sum;
            if (i == end)
                small(path);
        }
        garbage = sum;
    }

    static void caught(long path) {
        try {
            garbage = new int[(int) (path & 1) - 1];
            small(path);
        } catch (NegativeArraySizeException error) {
            smaller(path);
        }
    }

    static class Made {
        Made(long path) {
            if (path % 2 == 0)
                small(path);
        }

        synchronized void locked(long path) {
            if (path % 2 != 0)
                small(path);
        }
    }

    static class Shape {
        void draw(long path) {
            // A first subclass undoes the compiled frames that are on the stack.
            if (calls.get() > 60_000 && shape.getClass() == Shape.class)
                shape = Circle.make();
            small(path);
        }
    }

    static class Circle extends Shape {
        static Shape make() { return new Circle(); }

        @Override
        void draw(long path) { super.draw(path); }
    }

    public static class Plugin implements LongConsumer {
        public void accept(long path) { variantA(path); }

        void variantA(long path) { quietly(path); }
    }

    // Each takes the place of one that was unloaded, with another method's name or other lines.
    static class Loader extends ClassLoader {
        LongConsumer load(int variant) throws Exception {
            String oneLine = "\0\0\0\6\0\1\0\0";
            byte[] bytes = new String(PLUGIN, StandardCharsets.ISO_8859_1)
                .replace("variantA", "variant" + (char) ('A' + variant % 2))
                .replace(oneLine + '\0', oneLine + (char) (variant / 2))
                .getBytes(StandardCharsets.ISO_8859_1);

            return (LongConsumer) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static MethodHandle findQuietly() {
        try {
            return MethodHandles.lookup().findStatic(Stacks.class, "quietly",
                                                     MethodType.methodType(void.class, long.class));
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
        }
    }

    static byte[] bytesOf(String name) {
        try (InputStream input = Stacks.class.getResourceAsStream(name + ".class")) {
            return input.readAllBytes();
        } catch (java.io.IOException error) {
            throw new AssertionError(error);
        }
    }

    static Void round(int number) throws Exception {
        SplittableRandom random = new SplittableRandom(number);

        plugin = new Loader().load(random.nextInt(4));
        if (number % 4 == 0)
            System.gc();
        for (int i = 0; i < ROUND; i++, calls.incrementAndGet()) {
            // New paths keep appearing, so compiled code meets branches that it left out.
            long path = new SplittableRandom(random.nextInt(Math.min(PATHS, 3 + 2 * number))).nextLong();

            garbage = new byte[2000];
            quietly(path >>> 40);
        }
        return null;
    }

    public static void main(String[] arguments) throws Exception {
        long end = System.nanoTime() + Long.parseLong(arguments[2]) * 1_000_000_000;

        System.load(arguments[0]);
        for (int number = 0; calls.get() < Long.parseLong(arguments[1]) || System.nanoTime() < end;) {
            ExecutorService threads = arguments.length == 3
                ? Executors.newFixedThreadPool(THREADS)
                : (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
            List<Callable<Void>> rounds = new ArrayList<>();

            while (rounds.size() < 10) {
                int next = number++;

                rounds.add(() -> round(next));
            }
            for (Future<Void> result : threads.invokeAll(rounds))
                result.get();
            threads.shutdown();
        }
        print();
    }

    static void print() throws Exception {
        StringBuilder out = new StringBuilder();

        seen.forEach((trace, sums) -> {
            out.append(sums[0] + "\t" + sums[1]);
            for (StackTraceElement frame : trace.subList(1, trace.size()))
                out.append("\t" + frame.getClassName() + "." + frame.getMethodName() + " "
                           + frame.getFileName() + " " + Math.max(frame.getLineNumber(), 0));
            out.append("\n");
        });
        System.out.write(out.toString().getBytes(StandardCharsets.UTF_8));
        System.out.flush();
    }
}
