"""The rows of the model table that serve every framework. A new library's file is listed here."""

from burr_validate.interpreter import classes, iterators, managers
from burr_validate.interpreter import reflection as scopes
from burr_validate.interpreter.libraries import (
    asyncio,
    builtins,
    clock,
    files,
    futures,
    langchain,
    loggers,
    patterns,
    pure,
    pydantic_ai,
    reflection,
    runnables,
    serialising,
    stdlib,
    tenacity,
)
from burr_validate.interpreter.libraries.prompts import jinja
from burr_validate.interpreter.libraries.prompts import langchain as prompts
from burr_validate.interpreter.libraries.pydantic import calls as pydantic
from burr_validate.interpreter.models import ModelTable

LIBRARIES = ModelTable(
    # These run other code later or elsewhere, so they come before any that consumes a generator.
    classes.MODELS,
    iterators.MODELS,
    managers.MODELS,
    scopes.MODELS,
    asyncio.MODELS,
    futures.MODELS,
    # These give a value.
    builtins.MODELS,
    clock.MODELS,
    files.MODELS,
    jinja.MODELS,
    prompts.MODELS,
    runnables.MODELS,
    langchain.MODELS,
    loggers.MODELS,
    patterns.MODELS,
    pydantic.MODELS,
    pydantic_ai.MODELS,
    reflection.MODELS,
    serialising.MODELS,
    stdlib.MODELS,
    tenacity.MODELS,
    pure.MODELS,
)
