import io.pyroscope.PyroscopeAsyncProfiler;
import io.pyroscope.javaagent.PyroscopeAgent;
import io.pyroscope.javaagent.config.Config;
import io.pyroscope.labels.v2.LabelsSet;
import io.pyroscope.labels.v2.Pyroscope;
import java.util.Arrays;
import java.util.concurrent.Executors;

/** Computes and allocates until its standard input ends, under Pyroscope's SDK as the environment configures it. */
public class App {
    static volatile int kept;

    static void checkout() {
        kept = Arrays.hashCode(new byte[4 << 20]);
    }

    static Void work() throws InterruptedException {
        var profiler = PyroscopeAsyncProfiler.getAsyncProfiler();
        profiler.setTracingContext(0x00f067aa0ba902b7L, Pyroscope.LabelsWrapper.registerConstant("POST /checkout"));
        profiler.setTraceId(0x4bf92f3577b34da6L, 0xa3ce929d0e0e4736L);
        while (true) {
            checkout();
            Thread.sleep(10);
        }
    }

    public static void main(String[] arguments) throws Exception {
        PyroscopeAgent.start(Config.build());
        var labels = new LabelsSet("route", "/checkout");
        Executors.newSingleThreadExecutor().submit(() -> Pyroscope.LabelsWrapper.run(labels, App::work));
        System.in.readAllBytes();
        System.exit(0);
    }
}
