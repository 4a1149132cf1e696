// Classify a two-column spectrum file with ONNX Runtime.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

using Numbers = std::vector<float>;
using Tensors = std::map<std::string, Numbers>;
constexpr int UNKNOWN = -1, INVALID = -2;

template <typename T>
Numbers values(const Ort::Value& tensor) {
    const T* first = tensor.GetTensorData<T>();
    return Numbers(first, first + tensor.GetTensorTypeAndShapeInfo().GetElementCount());
}

class Model {
public:
    std::vector<std::string> classes, causes;

    explicit Model(const std::filesystem::path& path) {
        environment.DisableTelemetryEvents();
        Ort::SessionOptions options;
        options.SetIntraOpNumThreads(1);  // Leaves the other cores to the instrument
        session = Ort::Session(environment, path.c_str(), options);
        metadata("classes").get_to(classes);
        metadata("causes", nlohmann::json::array()).get_to(causes);
        metadata("axis").get_to(own_axis);
        metadata("range").get_to(range);
        averages = metadata("resampling", "linear") == "average";
        metadata("min_coverage", 0.9).get_to(min_coverage);
        for (size_t i = 0; i < session.GetOutputCount(); ++i)
            output_names.push_back(session.GetOutputNameAllocated(i, Ort::AllocatorWithDefaultOptions()).get());
    }

    // The outputs for raw spectra, stored one after another. Each has a value for every shift in `axis`.
    Tensors run(Numbers axis, Numbers spectra) {
        const size_t input_count = session.GetInputCount();
        if (input_count == 1 && axis != own_axis) {
            spectra = resample(axis, spectra);
            axis = own_axis;
        }
        const int64_t shape[] = {int64_t(spectra.size() / axis.size()), int64_t(axis.size())};
        const auto cpu = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
        const Ort::Value inputs[] = {Ort::Value::CreateTensor(cpu, spectra.data(), spectra.size(), shape, 2),
                                     Ort::Value::CreateTensor(cpu, axis.data(), axis.size(), shape + 1, 1)};
        const char* input_names[] = {"spectra", "axis"};
        std::vector<const char*> names;
        for (const auto& name : output_names) names.push_back(name.c_str());
        const auto outputs = session.Run(Ort::RunOptions{}, input_names, inputs, input_count, names.data(), names.size());
        Tensors tensors;
        for (size_t i = 0; i < names.size(); ++i) {
            const auto type = outputs[i].GetTensorTypeAndShapeInfo().GetElementType();
            tensors[names[i]] = (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 ? values<int64_t> : values<float>)(outputs[i]);
        }
        return tensors;
    }

private:
    Ort::Env environment{ORT_LOGGING_LEVEL_FATAL, "classify"};
    Ort::Session session{nullptr};
    std::vector<std::string> output_names;
    Numbers own_axis, range;
    bool averages;
    double min_coverage;

    nlohmann::json metadata(const char* key, nlohmann::json if_absent = nullptr) const {
        Ort::AllocatorWithDefaultOptions allocator;
        const auto text = session.GetModelMetadata().LookupCustomMetadataMapAllocated(key, allocator);
        if (!text && if_absent.is_null()) throw std::runtime_error("this is not a ramankit model");
        return text ? nlohmann::json::parse(text.get()) : if_absent;
    }

    Numbers resample(Numbers axis, Numbers row) const {
        if (axis.front() > axis.back()) {
            std::reverse(axis.begin(), axis.end());
            std::reverse(row.begin(), row.end());
        }
        if (std::min(axis.back(), range[1]) - std::max(axis.front(), range[0]) < min_coverage * (range[1] - range[0]))
            throw std::runtime_error("invalid (range): spans too little of the model's range");
        for (size_t i = 1; i < axis.size(); ++i)
            if (!(axis[i - 1] < axis[i] && axis[i] <= axis[i - 1] + 30))
                throw std::runtime_error("the shifts overlap or have a gap; export the model with --axis input");
        const auto place = [&](double shift) {  // A shift as a fractional pixel number
            const size_t right = std::lower_bound(axis.begin() + 1, axis.end() - 1, shift) - axis.begin();
            return right - std::clamp((axis[right] - shift) / (axis[right] - axis[right - 1]), 0.0, 1.0);
        };
        // Each point is the mean over a window of pixels. A window of one pixel is linear interpolation.
        Numbers resampled;
        for (size_t i = 0; i < own_axis.size(); ++i) {
            const double shift = own_axis[i], centre = place(shift);
            double width = 1, sum = 0;
            if (averages && i > 0 && i + 1 < own_axis.size()) {
                const double below = place((shift + own_axis[i - 1]) / 2), above = place((shift + own_axis[i + 1]) / 2);
                const double room = 2 * std::min(std::abs(centre - below), std::abs(above - centre));
                width = std::clamp(std::min(room, 2 * room - 2), 1.0, 256.0);
            }
            const double reach = (width + 1) / 2, end = std::min<double>(centre + reach, row.size());
            for (size_t pixel = std::max(centre - reach + 1, 0.0); pixel < end; ++pixel)
                sum += row[pixel] * std::min(reach - std::abs(pixel - centre), 1.0);
            resampled.push_back(sum / width);
        }
        return resampled;
    }
};

std::ifstream open_text(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error(path + ": cannot be read");
    return file;
}

// std::stof reads NaN and Infinity, which >> does not. It follows setlocale, which this program never calls.
Numbers numbers(std::istream& words) {
    Numbers found;
    for (std::string word; words >> word;) found.push_back(std::stof(word));
    return found;
}

// Shifts and intensities. Lines that do not start with a number are headings.
std::pair<Numbers, Numbers> read_spectrum(const std::string& path) {
    const std::runtime_error refusal(path + ": expected two columns, Raman shift and intensity");
    const std::regex numeric(R"(^\s*[-+.]?\d)");
    Numbers shifts, intensities;
    auto file = open_text(path);
    for (std::string line; std::getline(file, line);) {
        if (!std::regex_search(line, numeric)) continue;
        const bool decimal_comma = line.find_first_of(";\t") != line.npos;
        std::replace(line.begin(), line.end(), ',', decimal_comma ? '.' : ' ');
        std::replace(line.begin(), line.end(), ';', ' ');
        std::istringstream words(line);
        const Numbers point = numbers(words);
        if (point.size() != 2) throw refusal;
        shifts.push_back(point[0]);
        intensities.push_back(point[1]);
    }
    if (shifts.empty()) throw refusal;
    return {shifts, intensities};
}

// The classes that have a share of the signal, largest first
std::string components(const Model& model, const Numbers& shares) {
    std::multimap<float, std::string, std::greater<>> sorted;
    for (size_t i = 0; i < shares.size(); ++i)
        if (shares[i] > 0) sorted.emplace(shares[i], model.classes[i]);
    std::string text;
    for (const auto& [share, label] : sorted)
        text += (text.empty() ? "" : " + ") + label + " " + std::to_string(std::lround(100 * share)) + "%";
    return text;
}

void classify(Model& model, const std::string& path) {
    const auto [shifts, intensities] = read_spectrum(path);
    Tensors outputs = model.run(shifts, intensities);  // Only probabilities, class_index and novelty are in every file.
    const int class_index = int(outputs["class_index"][0]);
    const std::string cause = outputs.count("cause") ? " (" + model.causes.at(size_t(outputs["cause"][0])) + ")" : "";
    if (class_index == INVALID)
        throw std::runtime_error(path + ": invalid" + cause + ": flat, not finite, or outside the model's range");
    const Numbers& probabilities = outputs["probabilities"];
    const auto best = std::max_element(probabilities.begin(), probabilities.end());
    std::string answer = "unknown" + cause + ", nearest to " + model.classes[best - probabilities.begin()];
    if (class_index != UNKNOWN)
        answer = model.classes[class_index];
    else if (const auto parts = components(model, outputs["shares"]); !parts.empty())
        answer = "mixture of " + parts;
    std::printf("%s (confidence %.3f, novelty %.3f)\n", answer.c_str(), *best, outputs["novelty"][0]);
}

void check(Model& model, const std::string& path) {
    Tensors reference;
    auto file = open_text(path);
    for (std::string line, name; std::getline(file, line);) {
        std::istringstream words(line);
        if (words >> name) reference[name] = numbers(words);
    }
    if (reference["tolerance"].empty()) throw std::runtime_error(path + ": is not a reference file");
    const auto close = [&](float a, float b) { return std::abs(a - b) <= reference["tolerance"][0]; };
    for (const auto& [name, output] : model.run(reference.at("axis"), reference.at("spectra")))
        if (!std::equal(output.begin(), output.end(), reference[name].begin(), reference[name].end(), close))
            throw std::runtime_error(name + " differs from the reference");
    std::printf("%zu spectra match the reference\n", reference["class_index"].size());
}

int main(int argc, char** argv) try {
    const bool checking = argc == 4 && argv[2] == std::string("--check");
    if (argc != 3 && !checking)
        throw std::runtime_error("usage: classify MODEL.onnx SPECTRUM.txt, or classify MODEL.onnx --check REFERENCE.txt");
    static char no_telemetry[] = "ORT_DISABLE_TELEMETRY=1";
    putenv(no_telemetry);  // Before ONNX Runtime starts
    Model model(argv[1]);
    (checking ? check : classify)(model, argv[argc - 1]);
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
