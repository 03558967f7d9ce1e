import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.rmi.Remote;
import java.rmi.registry.LocateRegistry;
import java.util.BitSet;
import tlc2.tool.distributed.TLCServerRMI;
import tlc2.tool.distributed.TLCWorkerRMI;
import tlc2.util.BitVector;

/** Sends the test's server a set of bits in place of a worker: first TLC's own kind, and then Java's. */
public class Caller {
    public static void main(String[] arguments) throws Throwable {
        Remote server = LocateRegistry.getRegistry("127.0.0.1", 10997).lookup("TLCServer");
        Method join = TLCServerRMI.class.getMethod("registerWorker", TLCWorkerRMI.class);
        for (Object sent : new Object[] {new BitVector(1), new BitSet()}) {
            try {
                Proxy.getInvocationHandler(server).invoke(server, join, new Object[] {sent});
            } catch (Exception refusal) {
                System.out.println(refusal.toString().replace('\n', ' '));
            }
        }
    }
}
