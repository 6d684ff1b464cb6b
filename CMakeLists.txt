cmake_minimum_required(VERSION 3.20.6...3.28)

project(VertebraMRFLocalizer)

# Before submitting to the extensions catalogue, give the public address here and in Resources/VertebraMRFLocalizer.json.
set(EXTENSION_HOMEPAGE "https://example.org/VertebraMRFLocalizer")
set(EXTENSION_CONTRIBUTORS "The VertebraMRFLocalizer contributors")
set(EXTENSION_DESCRIPTION "Finds and names the vertebrae in a CT scan, places their landmarks, and segments and measures them. It needs no GPU and no other package, and can be trained on your own scans.")
set(EXTENSION_ICONURL "${EXTENSION_HOMEPAGE}/raw/main/Resources/VertebraMRFLocalizer.png")
set(EXTENSION_SCREENSHOTURLS "${EXTENSION_HOMEPAGE}/raw/main/Resources/Screenshots/localise.png")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(VertebraMRFLocalizer)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
