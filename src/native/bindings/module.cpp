#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>
#include "program/instructions.hpp"
namespace nb = nanobind;
using namespace qpulink;
NB_MODULE(_native, m) {
  auto names = [](const auto& table) { nb::list l; for (auto n : table) l.append(n); return nb::tuple(l); };
  m.attr("SCALARS") = names(kScalars); m.attr("SHAPES") = names(kShapes); m.attr("FUNCTIONS") = names(kFunctions);
  nb::list g, o;
  for (auto& x : kGates) g.append(nb::make_tuple(x.name, x.targets, x.angles));
  for (auto& x : kOpcodes) o.append(nb::make_tuple(x.name, x.operands, x.modes));
  m.attr("GATES") = nb::tuple(g); m.attr("OPCODES") = nb::tuple(o);
  m.attr("PROGRAM_MAGIC") = kProgramMagic; m.attr("PROGRAM_VERSION") = kProgramVersion; m.attr("LIST_TAG") = kListTag;
}
