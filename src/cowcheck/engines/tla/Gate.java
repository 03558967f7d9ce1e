import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.rmi.server.RMISocketFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Starts TLC so that it talks only to the given addresses. Left alone, TLC listens on every interface, even
 * for a search on one machine.
 *
 * <p>Usage: Gate ADDRESS,... MAIN-CLASS ARGUMENT... With no address, no port is opened.
 */
public final class Gate extends RMISocketFactory {
    private final List<InetAddress> peers = new ArrayList<>();

    public static void main(String[] arguments) throws Throwable {
        Gate gate = new Gate();
        for (String address : arguments[0].split(",")) {
            if (!address.isEmpty()) {
                gate.peers.add(InetAddress.getByName(address));
            }
        }
        RMISocketFactory.setSocketFactory(gate);
        MethodType main = MethodType.methodType(void.class, String[].class);
        MethodHandles.publicLookup()
            .findStatic(Class.forName(arguments[1]), "main", main)
            .invokeExact(Arrays.copyOfRange(arguments, 2, arguments.length));
    }

    /** A server calls itself by an address that others may not reach, so a stranger means the first peer. */
    @Override
    public Socket createSocket(String host, int port) throws IOException {
        InetAddress wanted = InetAddress.getByName(host);
        return new Socket(peers.contains(wanted) ? wanted : peers.get(0), port);
    }

    @Override
    public ServerSocket createServerSocket(int port) throws IOException {
        if (peers.isEmpty()) {
            return new Unbound();
        }
        boolean local = peers.stream().allMatch(InetAddress::isLoopbackAddress);
        return new ServerSocket(port, 0, local ? peers.get(0) : null) {
            @Override
            public Socket accept() throws IOException {
                while (true) {
                    Socket caller = super.accept();
                    if (peers.contains(caller.getInetAddress())) {
                        return caller;
                    }
                    System.out.println("Gate refused ".concat(caller.getInetAddress().getHostAddress()));
                    caller.close();
                }
            }
        };
    }

    private static final class Unbound extends ServerSocket {
        Unbound() throws IOException {}

        @Override
        public int getLocalPort() {
            return 1;
        }

        @Override
        public Socket accept() {
            while (true) {
                LockSupport.park();
            }
        }
    }
}
