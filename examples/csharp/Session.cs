using System.Runtime.InteropServices;

/// <summary>A model on ONNX Runtime's C API. It stands in for Microsoft.ML.OnnxRuntime's InferenceSession.</summary>
sealed unsafe class Session : IDisposable
{
    // Places in the struct OrtApi of onnxruntime_c_api.h, to which new releases only append
    enum Function
    {
        GetErrorMessage = 2, CreateEnv = 3, DisableTelemetryEvents = 6, CreateSessionFromArray = 8, Run = 9,
        CreateSessionOptions = 10, SetIntraOpNumThreads = 24, SessionGetInputCount = 30, SessionGetOutputCount = 31,
        SessionGetOutputName = 37, CreateTensorAsOrtValue = 48, GetTensorMutableData = 51, GetTensorElementType = 60,
        GetTensorShapeElementCount = 64, GetTensorTypeAndShape = 65, AllocatorFree = 76,
        GetAllocatorWithDefaultOptions = 78, ReleaseEnv = 92, ReleaseStatus = 93, ReleaseSession = 95,
        ReleaseValue = 96, ReleaseTensorTypeAndShapeInfo = 99, ReleaseSessionOptions = 100,
        SessionGetModelMetadata = 111, ModelMetadataLookupCustomMetadataMap = 116, ReleaseModelMetadata = 118,
    }

    const int ApiVersion = 12, FatalOnly = 4, Float32 = 1, Int64 = 7;
    static readonly nint* Api = LoadApi();
    readonly nint environment, allocator, session;

    public Session(string path)
    {
        var model = File.ReadAllBytes(path);
        fixed (byte* name = "classify"u8) environment = Get(Function.CreateEnv, FatalOnly, (nint)name);
        Call(Function.DisableTelemetryEvents, environment);
        allocator = Get(Function.GetAllocatorWithDefaultOptions);
        using var options = new Owned(Get(Function.CreateSessionOptions), Function.ReleaseSessionOptions);
        Call(Function.SetIntraOpNumThreads, options, 1);  // Leaves the other cores to the instrument
        fixed (byte* bytes = model)
            session = Get(Function.CreateSessionFromArray, environment, (nint)bytes, model.Length, options);
    }

    public int InputCount => (int)Get(Function.SessionGetInputCount, session);

    public string Metadata(string key)
    {
        using var metadata = new Owned(Get(Function.SessionGetModelMetadata, session), Function.ReleaseModelMetadata);
        fixed (byte* name = System.Text.Encoding.UTF8.GetBytes(key + '\0'))
            return TakeText(Get(Function.ModelMetadataLookupCustomMetadataMap, metadata, allocator, (nint)name));
    }

    /// <summary>The outputs for raw spectra, stored one after another, each with a value for every shift.</summary>
    public Dictionary<string, float[]> Run(float[] axis, float[] spectra)
    {
        using Owned rows = Tensor(spectra, spectra.Length / axis.Length, axis.Length), shifts = Tensor(axis, axis.Length);
        var count = (int)Get(Function.SessionGetOutputCount, session);
        nint* inputs = stackalloc nint[] { rows, shifts }, names = stackalloc nint[count], outputs = stackalloc nint[count];
        for (var i = 0; i < count; i++) (names[i], outputs[i]) = (Get(Function.SessionGetOutputName, session, i, allocator), 0);
        fixed (byte* first = "spectra"u8, second = "axis"u8)
        {
            byte** inputNames = stackalloc[] { first, second };
            Call(Function.Run, session, 0, (nint)inputNames, (nint)inputs, 2, (nint)names, count, (nint)outputs);
        }
        var tensors = new Dictionary<string, float[]>();
        for (var i = 0; i < count; i++) tensors[TakeText(names[i])] = TakeNumbers(outputs[i]);
        return tensors;
    }

    public void Dispose()
    {
        Release(Function.ReleaseSession, session);
        Release(Function.ReleaseEnv, environment);
    }

    Owned Tensor(float[] values, params long[] shape)
    {
        nint tensor;
        fixed (long* sizes = shape)
            tensor = Get(Function.CreateTensorAsOrtValue, allocator, (nint)sizes, shape.Length, Float32);
        values.CopyTo(Contents<float>(tensor));
        return new Owned(tensor, Function.ReleaseValue);
    }

    string TakeText(nint text)
    {
        var value = Marshal.PtrToStringUTF8(text) ?? throw new InvalidDataException("this is not a ramankit model");
        Call(Function.AllocatorFree, allocator, text);
        return value;
    }

    static float[] TakeNumbers(nint output)
    {
        using var tensor = new Owned(output, Function.ReleaseValue);
        using var shape = new Owned(Get(Function.GetTensorTypeAndShape, tensor), Function.ReleaseTensorTypeAndShapeInfo);
        return Get(Function.GetTensorElementType, shape) == Int64
            ? Array.ConvertAll(Contents<long>(tensor).ToArray(), code => (float)code)
            : Contents<float>(tensor).ToArray();
    }

    static Span<T> Contents<T>(nint tensor) where T : unmanaged
    {
        using var shape = new Owned(Get(Function.GetTensorTypeAndShape, tensor), Function.ReleaseTensorTypeAndShapeInfo);
        return new((T*)Get(Function.GetTensorMutableData, tensor), (int)Get(Function.GetTensorShapeElementCount, shape));
    }

    /// <summary>Calls a function whose last parameter receives its result.</summary>
    static nint Get(Function function, params nint[] arguments)
    {
        nint result = 0;
        Call(function, [.. arguments, (nint)(&result)]);
        return result;
    }

    static void Call(Function function, params nint[] a)
    {
        // Every parameter here fills one register or slot, and 64-bit calling conventions ignore spare ones.
        Array.Resize(ref a, 8);
        var entry = (delegate* unmanaged<nint, nint, nint, nint, nint, nint, nint, nint, nint>)Api[(int)function];
        var failure = entry(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
        if (failure == 0) return;
        using var status = new Owned(failure, Function.ReleaseStatus);
        var message = ((delegate* unmanaged<nint, nint>)Api[(int)Function.GetErrorMessage])(status);
        throw new InvalidOperationException(Marshal.PtrToStringUTF8(message));
    }

    static void Release(Function function, nint handle) => ((delegate* unmanaged<nint, void>)Api[(int)function])(handle);

    readonly struct Owned(nint handle, Function release) : IDisposable
    {
        readonly nint handle = handle;
        public static implicit operator nint(Owned owned) => owned.handle;
        public void Dispose() => Release(release, handle);
    }

    static nint* LoadApi()
    {
        if (!Environment.Is64BitProcess) throw new PlatformNotSupportedException("this needs a 64-bit process");
        // Outside Windows, .NET keeps its own copy of the environment, which native libraries do not see.
        if (OperatingSystem.IsWindows()) Environment.SetEnvironmentVariable("ORT_DISABLE_TELEMETRY", "1");
        else setenv("ORT_DISABLE_TELEMETRY", "1", 1);
        var api = ((delegate* unmanaged<uint, nint*>)OrtGetApiBase()[0])(ApiVersion);
        return api != null ? api : throw new NotSupportedException("this needs ONNX Runtime 1.12 or later");
    }

    [DllImport("onnxruntime")] static extern nint* OrtGetApiBase();
    [DllImport("libc")] static extern int setenv(string name, string value, int overwrite);
}
