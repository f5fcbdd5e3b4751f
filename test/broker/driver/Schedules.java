import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.Map;
import org.apache.rocketmq.broker.BrokerController;
import org.apache.rocketmq.common.ConfigManager;

/** The services that deliver delayed messages and timers. Reflection, as one moved in 5.0 and the other came then. */
final class Schedules {
    private final ConfigManager levels;
    private final Object timers;

    Schedules(BrokerController broker) throws ReflectiveOperationException {
        boolean is5 = hasMethod(broker, "getTimerMessageStore");
        levels = (ConfigManager) call(is5 ? broker : broker.getMessageStore(), "getScheduleMessageService");
        timers = is5 ? call(broker, "getTimerMessageStore") : null;
    }

    Map<?, ?> cursors() throws ReflectiveOperationException {
        return (Map<?, ?>) field(levels, "offsetTable").get(levels);
    }

    /** The wheel is read up to its write time, which only ever moves forward. Tells whether reading has got there. */
    boolean advanceTimers(long time) throws ReflectiveOperationException {
        Field writeTime = field(timers, "currWriteTimeMs");
        if (writeTime.getLong(timers) < time) writeTime.setLong(timers, time);
        return field(timers, "currReadTimeMs").getLong(timers) >= time;
    }

    /** Sets timerStopDequeue, which has no setter and so is not read from a conf. */
    void holdTimers() throws ReflectiveOperationException {
        Object config = field(timers, "storeConfig").get(timers);
        field(config, "timerStopDequeue").setBoolean(config, true);
    }

    /** Lifts timerStopDequeue, once the timers have taken in that this broker leads. Tells whether they have. */
    boolean resumeTimers() throws ReflectiveOperationException {
        // They begin with the conf's role, and may never see the SLAVE of a short election. A leader is a SYNC_MASTER.
        if (!field(timers, "lastBrokerRole").get(timers).toString().equals("SYNC_MASTER")) return false;
        Object config = field(timers, "storeConfig").get(timers);
        field(config, "timerStopDequeue").setBoolean(config, false);
        return true;
    }

    void save() throws ReflectiveOperationException {
        levels.persist();
        if (timers == null) return;
        call(timers, "prepareTimerCheckPoint");
        call(field(timers, "timerCheckpoint").get(timers), "flush");
    }

    private static boolean hasMethod(Object target, String name) {
        return Arrays.stream(target.getClass().getMethods()).anyMatch(method -> method.getName().equals(name));
    }

    private static Object call(Object target, String name) throws ReflectiveOperationException {
        return target.getClass().getMethod(name).invoke(target);
    }

    private static Field field(Object target, String name) throws NoSuchFieldException {
        Field field = target.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }
}
