// Classify a two-column spectrum file. The model is exported with --axis input, so it does the resampling.
using System.Globalization;
using System.Text.Json;
using System.Text.RegularExpressions;

const int Unknown = -1, Invalid = -2;

Console.OutputEncoding = new System.Text.UTF8Encoding();  // A legacy code page cannot spell every label.
try
{
    if (args is not ([_, _] or [_, "--check", _]))
        throw new ArgumentException("usage: Classify MODEL.onnx SPECTRUM.txt, or Classify MODEL.onnx --check REFERENCE.txt");
    using var session = new Session(args[0]);
    if (session.InputCount != 2) throw new InvalidDataException($"{args[0]}: export the model with --axis input");
    Console.WriteLine(args.Length == 2 ? Classify(session, args[1]) : Check(session, args[2]));
    return 0;
}
catch (Exception error)
{
    Console.Error.WriteLine($"error: {error.Message}");
    return 1;
}

static string Classify(Session session, string path)
{
    string[] Names(string key) => JsonSerializer.Deserialize<string[]>(session.Metadata(key))!;
    var classes = Names("classes");
    var (shifts, intensities) = ReadSpectrum(path);
    var outputs = session.Run(shifts, intensities);  // Only probabilities, class_index and novelty are in every file.
    var classIndex = (int)outputs["class_index"][0];
    var cause = outputs.TryGetValue("cause", out var code) ? $" ({Names("causes")[(int)code[0]]})" : "";
    if (classIndex == Invalid)
        throw new InvalidDataException($"{path}: invalid{cause}: flat, not finite, or outside the model's range");
    var (confidence, best) = outputs["probabilities"].Zip(classes).MaxBy(pair => pair.First);
    var components = outputs.GetValueOrDefault("shares", []).Zip(classes).Where(pair => pair.First > 0)
        .OrderByDescending(pair => pair.First).Select(pair => $"{pair.Second} {100 * pair.First:F0}%").ToList();
    var answer = classIndex != Unknown ? classes[classIndex]
        : components.Count > 0 ? $"mixture of {string.Join(" + ", components)}"
        : $"unknown{cause}, nearest to {best}";
    return $"{answer} (confidence {confidence:F3}, novelty {outputs["novelty"][0]:F3})";  // In the user's culture
}

static string Check(Session session, string path)
{
    var reference = File.ReadLines(path).Select(line => line.Split(' '))
        .ToDictionary(words => words[0], words => Numbers(words[1..]));
    var tolerance = reference["tolerance"][0];
    foreach (var (name, output) in session.Run(reference["axis"], reference["spectra"]))
        if (output.Length != reference.GetValueOrDefault(name)?.Length
            || !output.Zip(reference[name]).All(pair => Math.Abs(pair.First - pair.Second) <= tolerance))
            throw new InvalidDataException($"{name} differs from the reference");
    return $"{reference["class_index"].Length} spectra match the reference";
}

// Lines that do not start with a number are headings. Beside a semicolon or a tab, a comma is a decimal mark.
static (float[] Shifts, float[] Intensities) ReadSpectrum(string path)
{
    var points = File.ReadLines(path)
        .Where(line => Regex.IsMatch(line, @"^\s*[-+.]?\d"))
        .Select(line => Regex.IsMatch(line, "[;\t]") ? line.Replace(',', '.') : line)
        .Select(line => Numbers(Regex.Matches(line, @"[^\s,;]+").Select(field => field.Value)))
        .ToList();
    if (points.Count == 0 || points.Any(point => point.Length != 2))
        throw new InvalidDataException($"{path}: expected two columns, Raman shift and intensity");
    return ([.. points.Select(point => point[0])], [.. points.Select(point => point[1])]);
}

// Without the invariant culture, a German computer reads 1001.4 as 10014.
static float[] Numbers(IEnumerable<string> words) =>
    [.. words.Select(word => float.Parse(word, NumberStyles.Float, CultureInfo.InvariantCulture))];
