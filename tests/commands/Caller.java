import java.lang.reflect.Proxy;
import java.rmi.Remote;
import java.rmi.registry.LocateRegistry;
import java.util.BitSet;
import tlc2.tool.distributed.InternRMI;

/** Calls the test's server with a string, which it takes, and then with a class that is not TLC's. */
public class Caller {
    public static void main(String[] arguments) throws Throwable {
        Remote server = LocateRegistry.getRegistry("127.0.0.1", 10997).lookup("TLCServer");
        for (Object sent : new Object[] {"word", new BitSet()}) {
            try {
                Proxy.getInvocationHandler(server)
                    .invoke(server, InternRMI.class.getMethod("intern", String.class), new Object[] {sent});
                System.out.println("taken");
            } catch (Exception refusal) {
                System.out.println(refusal.toString().replace('\n', ' '));
            }
        }
    }
}
