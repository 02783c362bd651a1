import pytest
from typist import false_alarms_while_retyping, false_alarms_while_writing

SOURCE = """
    #[derive(serde::Deserialize)]
    pub struct Config {
        depth: usize,
        #[serde(rename = "d_model")]
        width: usize,
        extra: Option<usize>,
    }
    fn inner_size(cfg: &Config) -> usize {
        let mut size = cfg.width;
        size *= 2;
        let doubled = size;
        doubled
    }
    fn layer(cfg: &Config, vb: VarBuilder) -> Result<Linear> {
        let vb = vb.pp("mlp");
        if cfg.extra.is_some() {
            rms_norm(cfg.width, 1e-5, vb.pp("norm"))?;
        }
        let up = linear_no_bias(
            cfg.width,
            inner_size(cfg),
            vb.pp("up"),
        )?;
        Ok(up)
    }
    pub fn load(cfg: &Config, vb: VarBuilder) -> Result<()> {
        for i in 0..cfg.depth {
            layer(cfg, vb.pp(format!("layers.{i}")))?;
        }
        vb.get(cfg.width, "scale")
            .or_else(|_| vb.get(cfg.width, "gamma"))?;
        Ok(())
    }
"""
STORED = {f"layers.{i}.mlp.up.weight": [8, 4] for i in range(3)} | {"gamma": [4]}


@pytest.mark.parametrize("false_alarms", [false_alarms_while_retyping, false_alarms_while_writing])
def test_unfinished_line_causes_no_error_elsewhere(crate, caplog, false_alarms):
    demo = crate(SOURCE, checkpoint=STORED, config={"depth": 3, "d_model": 4})
    assert demo.findings() == []
    assert list(false_alarms(demo.main)) == []
    assert caplog.records == []


FORWARD = """
    pub struct Model { up: Linear, down: Linear }
    impl Model {
        pub fn load(vb: VarBuilder) -> Result<Self> {
            Ok(Self { up: linear(8, 24, vb.pp("up"))?, down: linear(12, 8, vb.pp("down"))? })
        }
        pub fn forward(&self, xs: &Tensor) -> Result<Tensor> {
            let (b, n, _) = xs.dims3()?;
            let wide = self.up.forward(xs)?;
            let wide = wide
                .reshape((b, n, 2, 12))?
                .sum(2)?;
            let mean = wide.mean_keepdim(2)?;
            let centred = wide.broadcast_sub(&mean)?;
            xs + self.down.forward(&centred)?
        }
    }
"""


@pytest.mark.parametrize("false_alarms", [false_alarms_while_retyping, false_alarms_while_writing])
def test_nor_does_one_in_forward(crate, caplog, false_alarms):
    assert [found["code"] for found in crate(FORWARD.replace(".sum(2)", ".sum(3)")).findings()] == ["op-shape"]
    demo = crate(FORWARD)
    assert demo.findings() == []
    assert list(false_alarms(demo.main)) == []
    assert caplog.records == []
