from candle_ls.ide.hints import HintSettings


def test_alias_is_not_the_constructor_it_is_named_after(crate):
    crate("""
        use candle_nn::{linear_no_bias as linear, VarBuilder};
        fn load(vb: VarBuilder) {
            linear(4, 8, vb.pp("up"));
          //^^^^^^^^^^^^^^^^^^^^^^^^^ up.weight
        }
    """).check_hints()


def test_conditional_leaf_has_a_question_mark(crate):
    crate("""
        fn load(biased: bool, vb: VarBuilder) -> Result<()> {
            linear_b(4, 8, biased, vb.pp("up"))?;
          //^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ up.{weight,bias?}
            if biased {
                linear(4, 8, vb.pp("gate"))?;
              //^^^^^^^^^^^^^^^^^^^^^^^^^^^^ gate.{weight,bias}
            }
            Ok(())
        }
    """).check_hints()


def test_builders_show_their_prefix_and_wrappers_their_module(crate):
    crate("""
        fn block(vb: VarBuilder) -> Result<()> {
               //^^^^^^^^^^^^^^ net.{n}
            let vb = vb.pp("mlp");
          //^^^^^^^^^^^^^^^^^^^^^^ net.{n}.mlp
            linear(4, 8, vb.pp("up"))?;
          //^^^^^^^^^^^^^^^^^^^^^^^^^^ net.{n}.mlp.up.{weight,bias}
            linear(8, 4, vb.pp("down"))?;
          //^^^^^^^^^^^^^^^^^^^^^^^^^^^^ net.{n}.mlp.down.{weight,bias}
            Ok(())
        }
        fn load(depth: usize, vb: VarBuilder) {
                            //^^^^^^^^^^^^^^ (root)
            (0..depth).map(|n| block(vb.pp("net").pp(n))).collect::<Vec<_>>();
                             //^^^^^^^^^^^^^^^^^^^^^^^^^ net.{n}.mlp.*
        }
    """).check_hints(builders=True)


def test_passes_of_an_unrolled_loop_fold_into_a_family(crate):
    crate("""
        fn load(vb: VarBuilder) {
            for stage in 0..4 {
                linear(4 << stage, 8, vb.pp("stages").pp(stage));
              //^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ stages.{stage}.{weight,bias}
            }
        }
    """).check_hints()


def test_operation_named_like_a_constructor_loads_nothing(crate):
    assert (
        crate("fn load(x: Tensor, vb: VarBuilder) { candle_nn::ops::rms_norm(&x, &x, 1e-5); }").hints(
            HintSettings(builders=False)
        )
        == []
    )


def test_shared_helper_shows_the_bound_model_first(crate):
    source = """
        fn dense(vb: VarBuilder) -> Result<Linear> { linear_no_bias(4, 4, vb) }
        fn other(vb: VarBuilder) { dense(vb.pp("other")); }
        fn load(vb: VarBuilder) { dense(vb.pp("bound")); }
    """
    hint = crate(source, checkpoint={"bound.weight": [4, 4]}).hints(HintSettings(builders=False))[0]
    assert (hint.label, hint.tooltip) == ("bound.weight +", "bound.weight\nother.weight")


def test_one_caller_gives_no_plus_though_it_is_wrapped_and_tried_twice(crate):
    source = """
        fn query(vb: VarBuilder) -> Result<Linear> { linear_no_bias(4, 4, vb.pp("query")) }
        fn layer(vb: VarBuilder) -> Result<Linear> { query(vb.pp("attn")) }
        fn load(vb: VarBuilder) -> Result<Linear> { layer(vb.clone()).or_else(|_| layer(vb.pp("bert"))) }
        fn classifier(vb: VarBuilder) -> Result<Linear> { layer(vb.pp("base")) }
    """
    hint = crate(source).hints(HintSettings(builders=False))[0]
    assert hint.label == "attn.query.weight"
    assert hint.tooltip.split() == ["attn.query.weight", "bert.attn.query.weight", "base.attn.query.weight"]


def test_line_that_one_model_uses_twice_has_a_plus(crate):
    source = """
        fn query(vb: VarBuilder) -> Result<Linear> { linear_no_bias(4, 4, vb.pp("query")) }
        fn layer(vb: VarBuilder) -> Result<Linear> { query(vb) }
        fn load(vb: VarBuilder) -> Result<Linear> { layer(vb.pp("encoder"))?; layer(vb.pp("decoder")) }
    """
    assert crate(source).hints(HintSettings(builders=False))[0].label == "encoder.query.weight +"


def test_builder_shows_the_try_that_the_checkpoint_fits(crate):
    source = """
        fn layer(vb: VarBuilder) -> Result<Tensor> { vb.get(4, "w") }
        fn load(vb: VarBuilder) -> Result<Tensor> { layer(vb.pp("old")).or_else(|_| layer(vb.pp("new"))) }
    """
    assert [hint.label for hint in crate(source, checkpoint={"new.w": [4]}).hints()[:2]] == ["new", "new.w"]


def test_long_hint_is_cut_from_the_left_and_whole_in_its_tooltip(crate):
    source = 'fn load(vb: VarBuilder) { linear(4, 4, vb.pp("encoder.attention.self.query")); }'
    [hint] = crate(source).hints(HintSettings(builders=False, max_length=26))
    assert (hint.label, hint.tooltip) == ("…self.query.{weight,bias}", "encoder.attention.self.query.{weight,bias}")


def test_rest_of_the_file_keeps_its_hints_beside_a_half_typed_line(crate):
    crate("""
        fn load(vb: VarBuilder) {
            linear_no_bias(4, 8, vb.pp("a"));
          //^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ a.weight
            let b = linear(4, 8, vb.pp("
            linear_no_bias(4, 8, vb.pp("c"));
          //^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ c.weight
        }
    """).check_hints()


def test_function_inside_a_function_has_hints(crate):
    crate("""
        fn load(vb: VarBuilder) {
            fn inner(vb: VarBuilder) {
                linear_no_bias(4, 8, vb);
              //^^^^^^^^^^^^^^^^^^^^^^^^ up.weight
            }
            inner(vb.pp("up"));
          //^^^^^^^^^^^^^^^^^^ up.weight
        }
    """).check_hints()
