cmake_minimum_required(VERSION 3.18)
project(classify CXX)

# Give -DCMAKE_PREFIX_PATH: an unpacked release of ONNX Runtime, or a conda environment.
find_path(ORT_HEADERS onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ORT_LIBRARY onnxruntime REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(classify classify.cpp)
target_compile_features(classify PRIVATE cxx_std_17)
target_include_directories(classify SYSTEM PRIVATE ${ORT_HEADERS})
target_link_libraries(classify PRIVATE ${ORT_LIBRARY} nlohmann_json::nlohmann_json)

# conda's build needs the newer C++ library that lies beside it.
get_filename_component(ORT_FOLDER ${ORT_LIBRARY} DIRECTORY)
target_link_directories(classify PRIVATE ${ORT_FOLDER})
