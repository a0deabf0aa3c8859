"""Lets kernels pass a named tuple by pointer, and copy an array as one block.

numba passes a tuple of arrays as a hundred separate words, which costs more than most of the solver's kernels do.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import config, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

Fields = TypeVar("Fields")


class Reference(types.Type):
    def __init__(self, fields: Any) -> None:
        self.fields = fields
        super().__init__(f"Reference({fields})")

    @property
    def mangling_args(self) -> tuple[str, list[Any]]:
        return "Reference", [self.fields]


@register_model(Reference)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.fields).get_value_type().as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return reference.fields[reference.fields.fields.index(name)]


@lower_getattr_generic(Reference)
def _load_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, pointer, 0, reference.fields.fields.index(name)))


def _by_reference(typing_context: object, fields: Any) -> Any:
    def store(context: Any, builder: Any, signature: object, arguments: list[Any]) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return Reference(fields)(fields), store


# The result reads like the tuple. It lives on the caller's stack, so it must not be returned from a kernel.
by_reference: Callable[[Fields], Fields] = (lambda fields: fields) if config.DISABLE_JIT else intrinsic(_by_reference)


def _copy_items(typing_context: object, source: Any, target: Any) -> Any:
    def copy(context: Any, builder: Any, signature: object, arguments: list[Any]) -> Any:
        origin, destination = (context.make_array(source)(context, builder, array) for array in arguments)
        cgutils.raw_memcpy(builder, destination.data, origin.data, origin.nitems, origin.itemsize)
        return context.get_dummy_value()

    return (types.none(source, target), copy) if source == target and source.layout == "C" else None


# From one array to another of the same shape. numba's own slice assignment would need to allocate.
copy_items: Callable[[Any, Any], None] = (
    (lambda source, target: np.copyto(target, source)) if config.DISABLE_JIT else intrinsic(_copy_items)
)
