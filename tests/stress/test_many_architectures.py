"""A loader that picks among dozens of models, whose layers hold cells and sign up in a registry."""

SOURCE = """
use std::{cell::Cell, collections::HashMap, sync::{Arc, Mutex}};
#[derive(Clone)]
struct Loader<'a> { vb: VarBuilder<'a>, sites: Arc<Mutex<HashMap<String, Site>>> }
struct Model<const N: usize> { calls: Cell<usize> }

fn layer(loader: &Loader) -> Result<()> {
    loader.vb.get(1, "weight")?;
    loader.sites.lock().unwrap().insert(other::name(), other::site());
    Ok(())
}
fn model<const N: usize>(loader: &Loader) -> Result<Model<N>> {
    layer(loader)?;
    Ok(Model::<N> { calls: Cell::new(0) })
}
pub fn load(vb: VarBuilder, kind: usize) -> Result<()> {
    let loader = Loader { vb: vb.clone(), sites: Arc::new(Mutex::new(HashMap::new())) };
    BODY
    Ok(())
}
"""
MODELS = 40
PICK = "".join(f"{n} => Box::new(model::<{n}>(&loader)?)," for n in range(MODELS))


def test_more_models_than_a_choice_holds_keep_their_keys(crate):
    demo = crate(SOURCE.replace("BODY", f"let model: Box<dyn Any> = match kind {{ {PICK} _ => panic!() }};"))
    assert demo.keys("--entry", "load") == ["weight"]


def test_cell_in_a_model_that_became_unknown_is_unknown(crate):
    arms = "".join(f"{n} => vec![count.clone(){', count.clone()' * n}]," for n in range(MODELS))
    body = f"""
        let count = std::rc::Rc::new(Cell::new(1));
        let counts = match kind {{ {arms} _ => panic!() }};
        counts[0].set(2);
        vb.get(1, &format!("n{{}}", count.get()))?;
    """
    assert crate(SOURCE.replace("BODY", body)).keys("--entry", "load") == ["n{?}"]


def test_registry_does_not_make_each_call_a_new_one(crate):
    workspace, module = crate(SOURCE.replace("BODY", "layer(&loader)?;" * MODELS)).located
    (entry,) = [function for function in module.functions if function.name == "load"]
    visits = [visit for visit in workspace.record(entry).visits if visit.invocation.code.name == "layer"]
    assert len(visits) == MODELS
    assert len({visit.invocation for visit in visits}) == 2


def test_shared_counter_beside_an_unknown_still_names_layers(crate):
    demo = crate("""
        struct Seen { count: usize, last: Id }
        fn next(seen: &std::cell::RefCell<Seen>, vb: &VarBuilder) {
            seen.borrow_mut().count += 1;
            seen.borrow_mut().last = other::id();
            vb.pp(seen.borrow().count).get(1, "w");
        }
        pub fn load(vb: VarBuilder) {
            let seen = std::cell::RefCell::new(Seen { count: 0, last: other::id() });
            next(&seen, &vb);
            next(&seen, &vb);
        }
    """)
    assert demo.keys("--entry", "load") == ["1.w", "2.w"]
