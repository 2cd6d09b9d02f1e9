"""Takes an app with paused runs from version 1 to version 2: refused, mended and resumed."""

import tempfile
from pathlib import Path

from burr.core import ApplicationBuilder, State, action
from burr.core.persistence import SQLitePersister

from burr_validate import check


@action(reads=[], writes=["amount"])
def request(state: State, amount: int) -> State:
    return state.update(amount=amount)


@action(reads=["amount"], writes=["receipt"])
def refund_1(state: State) -> State:
    return state.update(receipt=f"Refunded {state['amount']}")


@action(reads=["amount", "currency"], writes=["receipt"])
def refund_2(state: State) -> State:
    return state.update(receipt=f"Refunded {state['amount']} {state['currency']}")


@action(reads=["amount", "currency"], writes=["receipt"])
def refund_2_mended(state: State) -> State:
    return state.update(receipt=f"Refunded {state['amount']} {state.get('currency', 'EUR')}")


def desk(refund, store: SQLitePersister, order: str = "new", **first_state) -> ApplicationBuilder:
    return (
        ApplicationBuilder()
        .with_actions(request=request, refund=refund)
        .with_transitions(("request", "refund"))
        .initialize_from(store, True, default_state=first_state, default_entrypoint="request")
        .with_state_persister(store)
        .with_identifiers(app_id=order)
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "runs.db")
        with SQLitePersister(str(path)) as store:
            store.initialize()
            print("Version 1 leaves two refunds waiting for a person.")
            for order, amount in (("order-1", 40), ("order-2", 120)):
                app = desk(refund_1, store, order).build()
                app.run(halt_before=["refund"], inputs={"amount": amount})

            print("\nVersion 2 gives each new run a currency, which the saved runs lack:")
            print(check(desk(refund_2, store, currency="EUR"), halt_after=["refund"], saved=path))

            print("\nWith a default for it:")
            mended = desk(refund_2_mended, store, currency="EUR")
            print(check(mended, halt_after=["refund"], saved=path), end="\n\n")

            for order in ("order-1", "order-2"):
                app = desk(refund_2_mended, store, order, currency="EUR").build()
                *_, state = app.run(halt_after=["refund"])
                print(f"{state['receipt']} for {order}.")


if __name__ == "__main__":
    main()
