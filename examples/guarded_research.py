"""Plan, research, write: a model answers "$19.99" where a number belongs.

Run it with `python examples/guarded_research.py`. It needs the `examples` extra, and no network:
the model is a script of answers.
"""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass

from burr.core import ApplicationBuilder, State, action
from pydantic import BaseModel, Field
from pydantic_ai import Agent, UnexpectedModelBehavior, capture_run_messages
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from burr_validate import guard

logger = logging.getLogger("guarded_research")

RETRIES = 2


class Article(BaseModel):
    """The application's state."""

    product: str
    question: str
    price: float = Field(gt=0)
    text: str


class Quote(BaseModel):
    """What the agent must answer."""

    price: float = Field(gt=0, strict=True)


class NoPrice(RuntimeError):
    """The model gave no usable price, even after its retries."""


@dataclass
class Tally:
    retries: int = 0  # Answers that were sent back to the model. The run goes on.
    errors: int = 0  # Actions that failed. The run stops.


def scripted_model(*answers: object) -> FunctionModel:
    """A model that gives these answers in turn, and then repeats the last."""

    def reply(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        turn = sum(isinstance(message, ModelResponse) for message in messages)
        answer = answers[min(turn, len(answers) - 1)]
        if not info.output_tools:
            return ModelResponse([TextPart(str(answer))])
        return ModelResponse([ToolCallPart(info.output_tools[0].name, {"price": answer})])

    return FunctionModel(reply)


def ask_for_text(model: FunctionModel, question: str, tally: Tally) -> object:
    """The mistake: whatever the model says is taken for a price."""
    return Agent(model).run_sync(question).output


def ask_for_quote(model: FunctionModel, question: str, tally: Tally) -> float:
    """The cure: the agent sends an answer that is no `Quote` back, `RETRIES` times at most."""
    with capture_run_messages() as messages:
        try:
            return Agent(model, output_type=Quote, retries=RETRIES).run_sync(question).output.price
        except UnexpectedModelBehavior as error:
            raise NoPrice(f"the model gave no valid price after {RETRIES} retries") from error
        finally:
            answers = [message for message in messages if isinstance(message, ModelResponse)]
            for answer in answers[:-1]:  # Each answer but the last was sent back.
                tally.retries += 1
                refused = answer.tool_calls[0].args
                logger.warning("retry %d of %d: %s is no Quote", tally.retries, RETRIES, refused)


@action(reads=["product"], writes=["question"])
def plan(state: State) -> State:
    return state.update(question=f"What does {state['product']} cost?")


@action(reads=["question"], writes=["price"])
def research(state: State, ask: Callable[[str], object]) -> State:
    return state.update(price=ask(state["question"]))


@action(reads=["product", "price"], writes=["text"])
def write(state: State) -> State:
    return state.update(text=f"With tax, {state['product']} costs ${state['price'] * 1.2:.2f}.")


def builder(ask: Callable[[str], object] = lambda question: 19.99) -> ApplicationBuilder:
    return (
        ApplicationBuilder()
        .with_actions(plan=plan, research=research.bind(ask=ask), write=write)
        .with_transitions(("plan", "research"), ("research", "write"))
        .with_entrypoint("plan")
        .with_state(product="a kettle")
    )


def show(title: str, ask: Callable[..., object], answers: list[object], guarded: bool) -> None:
    print(title)
    tally, model = Tally(), scripted_model(*answers)
    plain = builder(lambda question: ask(model, question, tally))
    app = (guard(plain, Article, only=["research"]) if guarded else plain).build()
    try:
        _, _, state = app.run(halt_after=["write"])
        print(f"  {state['text']}")
    except Exception as error:
        tally.errors += 1
        failed = app.get_next_action().name  # A failed action is the next to run.
        logger.error("`%s` failed with %s: %s", failed, type(error).__name__, error)
    print(f"  price in state: {app.state.get('price')!r}")
    print(f"  retries: {tally.retries}, errors: {tally.errors}")


def main() -> None:
    logging.basicConfig(format="  %(levelname)s %(message)s", stream=sys.stdout)
    logging.getLogger("burr").setLevel(logging.CRITICAL)  # It would print each traceback.
    show("1. Without the guard, the wrong action is blamed", ask_for_text, ["$19.99"], False)
    show("2. With the guard, the writer is blamed", ask_for_text, ["$19.99"], True)
    show("3. A typed agent recovers by a retry", ask_for_quote, ["$19.99", 19.99], True)
    show("4. When the retries run out, the error says so", ask_for_quote, ["$19.99"], True)


if __name__ == "__main__":
    main()
