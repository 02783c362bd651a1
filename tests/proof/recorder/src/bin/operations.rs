//! Runs one operation for each line of JSON on stdin, and prints a line that says what came of it.

use std::io::BufRead;
use std::ops::Bound;
use std::panic::{catch_unwind, AssertUnwindSafe};

use candle_core::op::CmpOp;
use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::scalar::Scalar;
use candle_core::shape::{Dim, Dims};
use candle_core::{DType, Device, IndexOp, Module, Result, Shape, Tensor, TensorIndexer, Var, D};
use candle_nn::{ops, rotary_emb};
use serde_json::{json, Value};

const CPU: &Device = &Device::Cpu;

/// A negative one counts from the end.
#[derive(Clone, Copy)]
struct Axis(i64);

impl Axis {
    fn counted_back(self) -> D {
        match self.0 {
            -1 => D::Minus1,
            -2 => D::Minus2,
            axis => D::Minus(-axis as usize),
        }
    }
}

impl Dim for Axis {
    fn to_index(&self, shape: &Shape, op: &'static str) -> Result<usize> {
        match usize::try_from(self.0) {
            Ok(axis) => axis.to_index(shape, op),
            Err(_) => self.counted_back().to_index(shape, op),
        }
    }

    fn to_index_plus_one(&self, shape: &Shape, op: &'static str) -> Result<usize> {
        match usize::try_from(self.0) {
            Ok(axis) => axis.to_index_plus_one(shape, op),
            Err(_) => self.counted_back().to_index_plus_one(shape, op),
        }
    }
}

struct Axes(Vec<Axis>);

impl Dims for Axes {
    fn to_indexes_internal(self, shape: &Shape, op: &'static str) -> Result<Vec<usize>> {
        self.0.iter().map(|axis| axis.to_index(shape, op)).collect()
    }
}

fn size(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

fn axis(value: &Value) -> Axis {
    Axis(value.as_i64().unwrap())
}

/// A lone value is a list of one.
fn list<T>(value: &Value, read: impl Fn(&Value) -> T) -> Vec<T> {
    match value.as_array() {
        Some(items) => items.iter().map(read).collect(),
        None => vec![read(value)],
    }
}

fn pair(value: &Value) -> (usize, usize) {
    let sizes = list(value, size);
    (sizes[0], sizes[sizes.len() - 1])
}

fn dtype(value: &Value) -> DType {
    value.as_str().unwrap().parse().unwrap()
}

fn bounds(value: &Value) -> (Bound<usize>, Bound<usize>) {
    let end = value["end"]
        .as_u64()
        .map_or(Bound::Unbounded, |end| Bound::Excluded(end as usize));
    (Bound::Included(size(&value["start"])), end)
}

/// A variable, and the view of it that the operation is given.
fn operand(recipe: &Value) -> Result<(Var, Tensor)> {
    let filled = Tensor::full(
        recipe["fill"].as_f64().unwrap(),
        list(&recipe["base"], size),
        CPU,
    )?;
    let var = Var::from_tensor(&filled.to_dtype(dtype(&recipe["dtype"]))?)?;
    let mut tensor = var.as_tensor().clone();
    for view in recipe["views"].as_array().unwrap() {
        let mut args = view.as_array().unwrap().clone();
        let name = std::mem::replace(&mut args[0], json!({"operand": 0}));
        tensor = apply(name.as_str().unwrap(), &args, &[tensor])?.remove(0);
    }
    Ok((var, tensor))
}

fn reshape(x: &Tensor, target: &Value) -> Result<Tensor> {
    match list(target, |item| item.as_u64().map(|size| size as usize))[..] {
        [None] => x.reshape(((),)),
        [None, Some(b)] => x.reshape(((), b)),
        [Some(a), None] => x.reshape((a, ())),
        [None, Some(b), Some(c)] => x.reshape(((), b, c)),
        [Some(a), None, Some(c)] => x.reshape((a, (), c)),
        [Some(a), Some(b), None] => x.reshape((a, b, ())),
        _ => x.reshape(list(target, size)),
    }
}

fn index(x: &Tensor, indexers: &Value, operands: &[Tensor]) -> Result<Tensor> {
    let read = |item: &Value| -> TensorIndexer {
        if item.is_number() {
            size(item).into()
        } else if item.is_array() {
            list(item, |position| size(position) as u32).into()
        } else if let Some(operand) = item.get("operand") {
            (&operands[size(operand)]).into()
        } else {
            let (start, end) = bounds(item);
            TensorIndexer::Narrow(start, end)
        }
    };
    let at = |number: usize| read(&indexers[number]);
    match indexers.as_array().map(Vec::len) {
        None => x.i(read(indexers)),
        Some(1) => x.i((at(0),)),
        Some(2) => x.i((at(0), at(1))),
        Some(3) => x.i((at(0), at(1), at(2))),
        _ => x.i((at(0), at(1), at(2), at(3))),
    }
}

/// An operation in place gives no tensors.
fn apply(name: &str, args: &[Value], operands: &[Tensor]) -> Result<Vec<Tensor>> {
    let tensor = |value: &Value| &operands[size(&value["operand"])];
    let t = |at: usize| tensor(&args[at]);
    let n = |at: usize| size(&args[at]);
    let d = |at: usize| axis(&args[at]);
    let f = |at: usize| args[at].as_f64().unwrap();
    let flag = |at: usize| args[at].as_bool().unwrap();
    let sizes = |at: usize| list(&args[at], size);
    let axes = |at: usize| Axes(list(&args[at], axis));
    let tensors = |at: usize| list(&args[at], |item| tensor(item).clone());
    let is_float = |at: usize| args[at].is_f64();

    macro_rules! methods {
        ($($method:ident)* => $arguments:tt) => {
            match name {
                $(stringify!($method) => return Ok(vec![t(0).$method $arguments?]),)*
                _ => {}
            }
        };
    }
    macro_rules! operator {
        ($sign:tt) => {
            match (is_float(0), is_float(1)) {
                (true, _) => f(0) $sign t(1),
                (_, true) => t(0) $sign f(1),
                _ => t(0) $sign t(1),
            }
        };
    }

    methods!(abs gelu gelu_erf erf relu silu ceil floor round sign recip neg exp log sin cos tanh sqr sqrt => ());
    methods!(contiguous force_contiguous copy zeros_like ones_like flatten_all t => ());
    methods!(sum_all mean_all max_all min_all norm => ());
    if args.len() > 1 && is_float(1) {
        methods!(elu powf maximum minimum eq ne lt le gt ge => (f(1)));
        methods!(affine rand_like randn_like clamp => (f(1), f(2)));
    }
    methods!(add sub mul div maximum minimum eq ne lt le gt ge pow broadcast_pow => (t(1)));
    methods!(broadcast_add broadcast_sub broadcast_mul broadcast_div broadcast_maximum broadcast_minimum => (t(1)));
    methods!(broadcast_eq broadcast_ne broadcast_lt broadcast_le broadcast_gt broadcast_ge => (t(1)));
    methods!(matmul broadcast_matmul dot mv embedding => (t(1)));
    methods!(clamp where_cond => (t(1), t(2)));
    methods!(flatten_from flatten_to squeeze unsqueeze cumsum var var_keepdim => (d(1)));
    methods!(max min argmax argmin max_keepdim min_keepdim argmax_keepdim argmin_keepdim => (d(1)));
    methods!(flatten transpose => (d(1), d(2)));
    methods!(permute sum mean sum_keepdim mean_keepdim log_sum_exp => (axes(1)));
    methods!(narrow unfold pad_with_zeros pad_with_same => (d(1), n(2), n(3)));
    methods!(get interpolate1d upsample_nearest1d => (n(1)));
    methods!(interpolate2d upsample_nearest2d => (n(1), n(2)));
    methods!(broadcast_as expand broadcast_left repeat => (sizes(1)));
    methods!(index_select gather => (t(1), d(2)));
    methods!(scatter scatter_add index_add => (t(1), t(2), d(3)));
    methods!(conv1d conv2d conv_transpose2d => (t(1), n(2), n(3), n(4), n(5)));
    methods!(conv1d_with_algo conv2d_with_algo => (t(1), n(2), n(3), n(4), n(5), None));
    methods!(avg_pool2d max_pool2d => (pair(&args[1])));
    methods!(avg_pool2d_with_stride max_pool2d_with_stride => (pair(&args[1]), pair(&args[2])));

    let nothing = |done: Result<()>| done.map(|()| vec![]);
    let result = match name {
        "+" => operator!(+),
        "-" => operator!(-),
        "*" => operator!(*),
        "/" => operator!(/),
        "round_to" => t(0).round_to(n(1) as i32),
        "cmp" => t(0).cmp(t(1), CmpOp::Lt),
        "to_dtype" => t(0).to_dtype(dtype(&args[1])),
        "to_device" => t(0).to_device(CPU),
        "detach" => Ok(t(0).detach()),
        // SAFETY: its elements are never read, since it is no variable and so has no backward.
        "empty_like" => unsafe { t(0).empty_like() },
        "tril2" => Tensor::tril2(n(0), dtype(&args[1]), CPU),
        "triu2" => Tensor::triu2(n(0), dtype(&args[1]), CPU),
        "eye" => Tensor::eye(n(0), dtype(&args[1]), CPU),
        "reshape" => reshape(t(0), &args[1]),
        "get_on_dim" => t(0).get_on_dim(d(1), n(2)),
        "arg_sort_last_dim" => t(0).arg_sort_last_dim(flag(1)),
        "cat" => Tensor::cat(&tensors(0), d(1)),
        "stack" => Tensor::stack(&tensors(0), d(1)),
        "roll" => t(0).roll(d(1).0 as i32, d(2)),
        "i" => index(t(0), &args[1], operands),
        "flip" => t(0).flip(&sizes(1)),
        "slice_scatter" => t(0).slice_scatter(t(1), d(2), n(3)),
        "slice_scatter0" => t(0).slice_scatter0(t(1), n(2)),
        "slice_assign" => t(0).slice_assign(&list(&args[1], bounds), t(2)),
        "conv_transpose1d" => t(0).conv_transpose1d(t(1), n(2), n(3), n(4), n(5), n(6)),
        "upsample_bilinear2d" => t(0).upsample_bilinear2d(n(1), n(2), flag(3)),
        "upsample_bilinear2d_with_scale" => {
            t(0).upsample_bilinear2d_with_scale(f(1), f(2), flag(3))
        }
        "ops::sigmoid" => ops::sigmoid(t(0)),
        "ops::softmax_last_dim" => ops::softmax_last_dim(t(0)),
        "ops::rms_norm" => ops::rms_norm(t(0), t(1), f(2) as f32),
        "ops::layer_norm" => ops::layer_norm(t(0), t(1), t(2), f(3) as f32),
        "ops::sdpa" => ops::sdpa(t(0), t(1), t(2), None, false, 1., 1.),
        "rotary_emb::rope" => rotary_emb::rope(t(0), t(1), t(2)),
        "rotary_emb::rope_i" => rotary_emb::rope_i(t(0), t(1), t(2)),
        "rotary_emb::rope_thd" => rotary_emb::rope_thd(t(0), t(1), t(2)),
        "qmatmul" => {
            let weight = QTensor::quantize(&t(1).force_contiguous()?, GgmlDType::Q8_0)?;
            QMatMul::from_qtensor(weight)?.forward(t(0))
        }
        "chunk" => return t(0).chunk(n(1), d(2)),
        "meshgrid" => return Tensor::meshgrid(&tensors(0), flag(1)),
        "sort_last_dim" => {
            return t(0)
                .sort_last_dim(flag(1))
                .map(|(values, positions)| vec![values, positions])
        }
        "zero_set" => return nothing(t(0).zero_set()),
        "one_set" => return nothing(t(0).one_set()),
        "const_set" => return nothing(t(0).const_set(Scalar::one(t(0).dtype()))),
        "scatter_set" => return nothing(t(0).scatter_set(t(1), t(2), d(3))),
        "scatter_add_set" => return nothing(t(0).scatter_add_set(t(1), t(2), d(3))),
        "slice_set" => return nothing(t(0).slice_set(t(1), d(2), n(3))),
        _ => {
            eprintln!("there is no operation {name}");
            std::process::exit(2)
        }
    };
    Ok(vec![result?])
}

/// For each variable, whether the sum of the tensors gives it a gradient.
fn gradients(tensors: &[Tensor], vars: &[Var]) -> Result<Vec<bool>> {
    let mut loss = Tensor::zeros((), DType::F64, CPU)?;
    for tensor in tensors.iter().filter(|tensor| tensor.track_op()) {
        loss = (loss + tensor.to_dtype(DType::F64)?.sum_all()?)?;
    }
    let store = loss.backward()?;
    Ok(vars.iter().map(|var| store.get(var).is_some()).collect())
}

/// The error comes with whether it was a panic.
fn caught<T>(run: impl FnOnce() -> Result<T>) -> std::result::Result<T, (String, bool)> {
    match catch_unwind(AssertUnwindSafe(run)) {
        Ok(result) => result.map_err(|error| (error.to_string(), false)),
        Err(panic) => {
            let fixed = panic.downcast_ref::<&str>().map(|text| text.to_string());
            Err((
                fixed
                    .or(panic.downcast_ref::<String>().cloned())
                    .unwrap_or_default(),
                true,
            ))
        }
    }
}

fn described(tensors: &[Tensor]) -> Vec<Value> {
    let describe = |x: &Tensor| json!({"shape": x.dims(), "dtype": x.dtype().as_str(), "strides": x.stride(), "contiguous": x.is_contiguous()});
    tensors.iter().map(describe).collect()
}

fn run(case: &Value) -> Result<Value> {
    let made: Result<Vec<_>> = list(&case["operands"], operand).into_iter().collect();
    let (vars, operands): (Vec<Var>, Vec<Tensor>) = made?.into_iter().unzip();
    let mut answer = json!({"operands": described(&operands)});
    match caught(|| {
        apply(
            case["name"].as_str().unwrap(),
            case["args"].as_array().unwrap(),
            &operands,
        )
    }) {
        Ok(results) => {
            answer["results"] = json!(described(&results));
            let outputs = if results.is_empty() {
                &operands[..1]
            } else {
                &results[..]
            };
            match caught(|| gradients(outputs, &vars)) {
                Ok(arrived) => answer["gradients"] = json!(arrived),
                Err((error, _)) => answer["backward_error"] = json!(error),
            }
        }
        Err((error, panicked)) => {
            answer["error"] = json!(error);
            answer["panicked"] = json!(panicked);
        }
    }
    Ok(answer)
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    std::env::set_var("RUST_LIB_BACKTRACE", "0");
    std::panic::set_hook(Box::new(|_| {}));
    for line in std::io::stdin().lock().lines() {
        println!("{}", run(&serde_json::from_str(&line?)?)?);
    }
    Ok(())
}
