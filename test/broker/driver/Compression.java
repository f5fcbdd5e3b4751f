import java.lang.reflect.Field;
import org.apache.rocketmq.client.producer.DefaultMQProducer;

/**
 * Sets how a producer compresses from now on. By reflection: 4.5.2 has no choice, 4.9.7 keeps it in the producer's
 * implementation, and 5.x in the producer.
 */
final class Compression {
    private static final String PACKAGE = "org.apache.rocketmq.common.compression.";

    /** Sets the codec that compresses the body, and the flag that names it. */
    static void useCodec(DefaultMQProducer producer, String codec) throws ReflectiveOperationException {
        Object type = type(codec);
        Class<?> factory = Class.forName(PACKAGE + "CompressorFactory");
        set(producer, "compressor", factory.getMethod("getCompressor", type.getClass()).invoke(null, type));
        useFlag(producer, codec);
    }

    /** Sets the flag alone, as `setCompressType` does by mistake in 4.9.x. */
    static void useFlag(DefaultMQProducer producer, String codec) throws ReflectiveOperationException {
        set(producer, "compressType", type(codec));
    }

    private static Object type(String codec) throws ReflectiveOperationException {
        return Class.forName(PACKAGE + "CompressionType").getField(codec).get(null);
    }

    private static void set(DefaultMQProducer producer, String name, Object value) throws ReflectiveOperationException {
        try {
            setField(producer, name, value);
        } catch (NoSuchFieldException notInProducer) {
            setField(producer.getDefaultMQProducerImpl(), name, value);
        }
    }

    private static void setField(Object owner, String name, Object value) throws ReflectiveOperationException {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        field.set(owner, value);
    }
}
