"""A program's entries again, by way of a kernel that stores the result and returns nothing."""

from typing import NamedTuple

from .tree import Program, text_of, with_width_and_size
from .types import spell


def _declare(prefix, types):
    return [f"%{prefix}{k}: {type}" for k, type in enumerate(types)]


def _names(prefix, types):
    return spell(f"%{prefix}{k}" for k in range(len(types)))


class Kernel(NamedTuple):
    text: str
    """A module with `@kernel` and no entries."""
    inputs: list
    wrt: str
    tangents: list
    gives_value: bool
    program: Program
    """Without its functions, which cannot be sent to another process."""

    @classmethod
    def of(cls, program, gives_value):
        inputs, main = program.main.type.parts[0], program.main
        kernel = f"""func.func @kernel({spell(_declare("x", inputs))}, %cell: memref<f64>) {{
  %y = func.call {main}({_names("x", inputs)}) : {main.type}
  memref.store %y, %cell[] : memref<f64>
  func.return
}}
"""
        tangents = [f"!ad.tangent<{path.type}>" for path in program.wrt]
        text, wrt = text_of(program, kernel), spell(program.wrt)
        bare = program._replace(functions=None, wrt=())
        return cls(text, [*map(str, inputs)], wrt, tangents, gives_value, bare)

    def with_entries(self, outputs):
        """`outputs` are the parameters that it writes beside its cell. Their seeds are zero."""
        inputs, tangents = self.inputs, self.tangents
        parameters, slopes = spell(_declare("x", inputs)), _names("d", tangents)
        types = {k: f"!ad.tangent<{inputs[k]}>" for k in outputs}
        zeros = (f"%w{k} = ad.zero(%x{k}) : ({inputs[k]}) -> {types[k]}" for k in outputs)
        written = spell([*(f"%w{k}" for k in outputs), "%w"])
        written_types = spell([*types.values(), "tensor<f64>"])
        request = f"@kernel({_names('x', inputs)}, %cell) wrt [{self.wrt}]"
        value, value_type = ("%y, ", "f64, ") if self.gives_value else ("", "")
        entries = f"""
func.func @reverse({parameters}, %seed: f64) -> ({value_type}{spell(tangents)}) {{
  %cell = memref.alloc() : memref<f64>
  %w = tensor.from_elements %seed : tensor<f64>
  {" ".join(zeros)}
  {slopes} = ad.vjp {request} seed({written})
      : ({spell(inputs)}, memref<f64>, {written_types}) -> ({spell(tangents)})
  %y = memref.load %cell[] : memref<f64>
  func.return {value}{slopes} : {value_type}{spell(tangents)}
}}
func.func @forward({parameters}, {spell(_declare("d", tangents))}) -> ({value_type}f64) {{
  %cell = memref.alloc() : memref<f64>
  {written} = ad.jvp {request} along({slopes})
      : ({spell(inputs)}, memref<f64>, {spell(tangents)}) -> ({written_types})
  %y = memref.load %cell[] : memref<f64>
  %dy = tensor.extract %w[] : tensor<f64>
  func.return {value}%dy : {value_type}f64
}}
"""
        return self.text + with_width_and_size(self.program, entries)
