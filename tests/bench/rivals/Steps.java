// jobs/steps.sio for Flink's DataStream API, at a parallelism of 1, with chained operators and object reuse.
// usage: Steps SAMPLES.csv SECONDS ANSWERS. It runs the job three times, and writes the CPU time of the last.
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.time.Duration;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.Collector;

public class Steps {
    /** Emits the time of each step. */
    static class FindSteps implements FlatMapFunction<String, Long> {
        private final long[] cells = new long[5];
        private long previous;

        @Override
        public void flatMap(String line, Collector<Long> out) {
            if (line.startsWith("ts"))
                return;
            for (int cell = 0, start = 0; cell < cells.length; cell++) {
                int end = cell + 1 < cells.length ? line.indexOf(',', start) : line.length();
                cells[cell] = Long.parseLong(line, start, end, 10);
                start = end + 1;
            }
            if (cells[4] != 0)
                return;
            long magnitude = Math.round(Math.sqrt(cells[1] * cells[1] + cells[2] * cells[2] + cells[3] * cells[3]));
            if (previous > 1250 && magnitude <= 1250)
                out.collect(cells[0]);
            previous = magnitude;
        }
    }

    static class Count implements AggregateFunction<Long, Long, Long> {
        public Long createAccumulator() { return 0L; }
        public Long add(Long value, Long count) { return count + 1; }
        public Long getResult(Long count) { return count; }
        public Long merge(Long a, Long b) { return a + b; }
    }

    static String run(String samples) throws Exception {
        StreamExecutionEnvironment environment = StreamExecutionEnvironment.createLocalEnvironment(1);
        environment.getConfig().enableObjectReuse();
        FileSource<String> source = FileSource.forRecordStreamFormat(new TextLineInputFormat(), new Path(samples)).build();
        StringBuilder answers = new StringBuilder();
        try (CloseableIterator<Long> counts = environment.fromSource(source, WatermarkStrategy.noWatermarks(), "wrist")
                .flatMap(new FindSteps())
                .assignTimestampsAndWatermarks(
                    WatermarkStrategy.<Long>forMonotonousTimestamps().withTimestampAssigner((time, ignored) -> time))
                .windowAll(TumblingEventTimeWindows.of(Duration.ofMinutes(2)))
                .aggregate(new Count())
                .executeAndCollect()) {
            counts.forEachRemaining(count -> answers.append(count).append('\n'));
        }
        return answers.toString();
    }

    static long cpuNanoseconds() {
        return ((com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getProcessCpuTime();
    }

    public static void main(String[] arguments) throws Exception {
        run(arguments[0]);
        run(arguments[0]);
        long start = cpuNanoseconds();
        String answers = run(arguments[0]);
        Files.writeString(Paths.get(arguments[1]), Double.toString((cpuNanoseconds() - start) / 1e9));
        Files.writeString(Paths.get(arguments[2]), answers);
    }
}
