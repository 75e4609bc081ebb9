"""Each language's symbols and edges. The sets are exact, so a false edge fails too."""

from tests.index.indexed import edges_of, indexed, symbols_of

STRUCTURE = ("calls", "imports", "inherits", "decorated-by")


def test_python(tmp_path):
    files = {
        "backend/app/__init__.py": "from .base import Model as Record\n",
        "backend/app/json.py": "def loads(text): ...\n",
        "backend/app/base.py": """
            def audited(function): ...

            class Model:
                def __init__(self): ...
                def save(self): ...
                def archive(self): ...
                def get(self): ...
        """,
        "backend/app/orders.py": """
            import json
            import app.base
            from app import Record
            from . import base as b

            def helper(): ...

            class Order(Record):
                @b.audited
                def save(self):
                    super().save()
                    self.archive()

            def place(cart, helper):
                def inner(): ...
                helper(inner())
                json.loads(cart.get())
                cart.archive()
                cart.save()
                return Order()

            HOOKS = [place, app.base.audited, "app.json.loads"]
        """,
    }
    workspace = indexed(tmp_path, files)
    assert edges_of(workspace) == {
        "app imports app.base.Model",
        "app.orders imports app.base",
        "app.orders imports app.base.Model",
        "app.orders references app.orders.place",
        "app.orders references app.base.audited",
        "app.orders references app.json.loads",
        "app.orders.Order inherits app.base.Model",
        "app.orders.Order.save decorated-by app.base.audited",
        "app.orders.Order.save calls app.base.Model.save",
        "app.orders.Order.save calls app.base.Model.archive",
        "app.orders.place calls app.orders.place.<locals>.inner",
        "app.orders.place calls app.base.Model.archive?",
        "app.orders.place calls app.orders.Order",
        "app.orders.place calls app.base.Model.__init__",
    }
    save = symbols_of(workspace)["app.orders.Order.save"]
    assert (save.kind, save.decorators) == ("method", ("b.audited",))
    assert (save.line - save.first_line, save.last_line - save.line) == (1, 2)


def test_python_services_with_the_same_package_name_stay_apart(tmp_path):
    files = {}
    for service in ("api", "worker"):
        files[f"{service}/app/__init__.py"] = ""
        files[f"{service}/app/db.py"] = f"def connect(): ...\ndef only_{service}(): ...\n"
        files[f"{service}/app/{service}.py"] = "from app.db import *\nonly_api()\nonly_worker()\n"
    assert edges_of(indexed(tmp_path, files), "calls") == {
        "app.api calls app.db.only_api",
        "app.worker calls app.db.only_worker",
    }


def test_cycles_of_imports_and_of_bases_end(tmp_path):
    files = {
        "a.py": "from b import *\nfrom b import x\nclass A(B):\n def f(self): self.g(x(), y())\n",
        "b.py": "from a import *\nfrom a import x\nclass B(A): ...\n",
    }
    assert edges_of(indexed(tmp_path, files), "calls", "inherits") == {
        "a.A inherits b.B",
        "b.B inherits a.A",
    }


def test_javascript(tmp_path):
    files = {
        "lib/index.js": "export { total as sum } from './money.js'\n",
        "lib/money.js": """
            export const total = (items) => round(items)
            function round(n) { return n }
            export default class Wallet { constructor() {} pay() {} }
        """,
        "lib/old.cjs": "exports.legacy = function () {}\n",
        "main.jsx": """
            import Purse from './lib/money'
            import { sum } from './lib'
            import { round } from 'lodash'
            const { legacy } = require('./lib/old')
            class Card extends Purse { charge() { this.pay(sum(round())) } }
            function start() { legacy(); return new Card() }
        """,
    }
    assert edges_of(indexed(tmp_path, files), *STRUCTURE) == {
        "lib.index imports lib.money.total",
        "lib.money.total calls lib.money.round",
        "main imports lib.money.Wallet",
        "main imports lib.money.total",
        "main imports lib.old.legacy",
        "main.Card inherits lib.money.Wallet",
        "main.Card.charge calls lib.money.Wallet.pay",
        "main.Card.charge calls lib.money.total",
        "main.start calls lib.old.legacy",
        "main.start calls main.Card",
        "main.start calls lib.money.Wallet.constructor",
    }


def test_typescript(tmp_path):
    files = {
        "src/store.ts": """
            export interface Store<T> { load(): T }
            export abstract class Base { protected open(): void {} }
            export function Cached() {}
        """,
        "src/page.tsx": """
            import * as store from '@/store'
            import { Base, Cached, type Store } from './store'
            export class Disk extends Base implements Store<string> {
              @Cached()
              load(): string { this.open(); return '' }
            }
            export const Page = (props: Store<string>) => <p>{store.Cached()}</p>
        """,
    }
    workspace = indexed(tmp_path, files)
    assert edges_of(workspace, "calls", "inherits", "decorated-by", "references") == {
        "src.page.Disk inherits src.store.Base",
        "src.page.Disk inherits src.store.Store",
        "src.page.Disk.load decorated-by src.store.Cached",
        "src.page.Disk.load calls src.store.Base.open",
        "src.page.Page calls src.store.Cached",
        "src.page.Page references src.store.Store",
    }
    assert "src.page imports src.store" in edges_of(workspace)


def test_go(tmp_path):
    files = {
        "store/types.go": "package store\ntype Base struct{}\ntype DB struct { Base }\n",
        "store/db.go": """
            package store
            // Open dials the database.
            func Open() *DB { return nil }
            func (d *DB) Save() { d.flush(); Open() }
            func (Base) flush() {}
        """,
        "main.go": """
            package main
            import ("os"; "example.com/shop/store")
            func main() { db := store.Open(); db.Save(); os.Open("x") }
        """,
    }
    workspace = indexed(tmp_path, files)
    assert edges_of(workspace, *STRUCTURE) == {
        "main imports store.db",
        "main imports store.types",
        "main.main calls store.db.Open",
        "main.main calls store.db.DB.Save?",
        "store.types.DB inherits store.types.Base",
        "store.db.DB.Save calls store.db.Base.flush",
        "store.db.DB.Save calls store.db.Open",
    }
    opened = symbols_of(workspace)["store.db.Open"]
    assert opened.first_line == opened.line - 1


def test_rust(tmp_path):
    files = {
        "src/main.rs": """
            mod shapes;
            use crate::shapes::{self as figures, Square};
            fn main() { Square::new(); figures::unit(); shapes::unit(); }
        """,
        "src/shapes/mod.rs": """
            pub trait Area { fn area(&self) -> u32; }
            #[derive(Debug)]
            pub struct Square;
            impl Square { pub fn new() -> Self { Self::check(); Square } fn check() {} }
            impl Area for Square { fn area(&self) -> u32 { self.side() } }
            impl Square { fn side(&self) -> u32 { crate::shapes::unit() } }
            pub fn unit() -> u32 { 1 }
        """,
    }
    workspace = indexed(tmp_path, files)
    assert {
        edge.replace("src.", "").replace(".mod", "") for edge in edges_of(workspace, *STRUCTURE)
    } == {
        "main imports shapes",
        "main imports shapes.Square",
        "main.main calls shapes.Square.new",
        "main.main calls shapes.unit",
        "shapes.Square inherits shapes.Area",
        "shapes.Square.new calls shapes.Square.check",
        "shapes.Square.area calls shapes.Square.side",
        "shapes.Square.side calls shapes.unit",
    }
    assert symbols_of(workspace)["src.shapes.mod.Square"].decorators == ("derive",)


def test_java(tmp_path):
    files = {
        "src/shop/core/Base.java": """
            package shop.core;
            public class Base { public static void audit() {} protected void check() {} }
        """,
        "src/shop/Priced.java": "package shop;\ninterface Priced { int price(); }\n",
        "src/shop/Order.java": """
            package shop;
            import shop.core.Base;
            class Order extends Base implements Priced {
                Order() {}
                @Override
                public int price() { int check = 1; check(); Base.audit(); new Order(); return 1; }
            }
        """,
    }
    workspace = indexed(tmp_path, files)
    assert edges_of(workspace, *STRUCTURE) == {
        "src.shop.Order imports src.shop.core.Base.Base",
        "src.shop.Order.Order inherits src.shop.core.Base.Base",
        "src.shop.Order.Order inherits src.shop.Priced.Priced",
        "src.shop.Order.Order.price calls src.shop.core.Base.Base.check",
        "src.shop.Order.Order.price calls src.shop.core.Base.Base.audit",
        "src.shop.Order.Order.price calls src.shop.Order.Order",
        "src.shop.Order.Order.price calls src.shop.Order.Order.Order",
    }
    assert symbols_of(workspace)["src.shop.Order.Order.price"].decorators == ("Override",)
