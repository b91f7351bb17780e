import java.util.concurrent.locks.LockSupport;

/** Parks three threads, prints the JVM's own account of their stacks, and waits for its input. */
public class Waiters {
    static final Object never = new Object();

    static void recurse(int depth, String how) throws InterruptedException {
        if (depth > 0) {
            recurse(depth - 1, how);
        } else if (how.equals("sleeper")) {
            Thread.sleep(Long.MAX_VALUE);
        } else if (how.equals("parker")) {
            while (true) LockSupport.park();
        } else {
            synchronized (never) { never.wait(); }
        }
    }

    static class Waiter extends Thread {
        @Override
        public void run() {
            try {
                recurse(5, getName());
            } catch (InterruptedException ignored) {
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (String how : new String[] {"sleeper", "parker", "waiter"}) {
            Thread thread = new Waiter();
            thread.setName(how);
            thread.setDaemon(true);
            thread.start();
            while (thread.getState() != Thread.State.WAITING
                    && thread.getState() != Thread.State.TIMED_WAITING) Thread.yield();
            StringBuilder row = new StringBuilder(how);
            for (StackTraceElement frame : thread.getStackTrace())
                row.append('\t').append(frame.getClassName()).append('.')
                        .append(frame.getMethodName()).append(' ').append(frame.getFileName())
                        .append(' ').append(Math.max(frame.getLineNumber(), 0));
            System.out.println(row);
        }
        System.in.read();
    }
}
