//! Runs a program, one work-item at a time from barrier to barrier. It shares no code with the compiler.

use crate::evaluated::flatten::{Code, Label, Step};
use crate::evaluated::memory::{Actor, Object, Use};
use crate::evaluated::program::{Expr, Home, Kind, Op, Program, Stmt};
use crate::evaluated::value::{Invalid, Ty, Value, read_lane};

/// How many expressions a launch may evaluate.
const FUEL: u32 = 1_500_000;

/// An object, and an offset in bytes.
type Pointer = (usize, i128);

struct Item {
    actor: Actor,
    group: [usize; 3],
    local: [usize; 3],
    variables: Vec<Value>,
    views: Vec<Pointer>,
    /// The next step; none once it has returned.
    at: Option<usize>,
    /// For each call, where to go on and the variable for the result.
    calls: Vec<(usize, usize)>,
}

struct Machine<'p> {
    program: &'p Program,
    code: &'p Code<'p>,
    /// The buffers come first.
    objects: Vec<Object>,
    fuel: u32,
}

fn coordinates(sizes: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..sizes.iter().product())
        .map(move |it: usize| [it % sizes[0], it / sizes[0] % sizes[1], it / sizes[0] / sizes[1]])
}

/// What the buffers hold after the launch.
pub fn evaluate(program: &Program) -> Result<Vec<Vec<u8>>, Invalid> {
    let objects = program.buffers.iter().map(|it| Object::shared(it.fill.bytes(it.element, it.bytes), false)).collect();
    let mut machine = Machine { program, code: &Code::new(program)?, objects, fuel: FUEL };
    for (index, group) in coordinates(program.launch.groups()).enumerate() {
        machine.group(index as u16, group)?;
        machine.objects.truncate(program.buffers.len());
    }
    Ok(machine.objects.into_iter().map(|object| object.bytes).collect())
}

impl Machine<'_> {
    fn allocate(&mut self, object: Object) -> Pointer {
        self.objects.push(object);
        (self.objects.len() - 1, 0)
    }

    fn group(&mut self, index: u16, group: [usize; 3]) -> Result<(), Invalid> {
        let program = self.program;
        let views = program.views.iter().map(|view| match &view.home {
            &Home::Buffer(index) => (index, 0),
            Home::Local { .. } => self.allocate(Object::shared(vec![0; view.length * view.ty.bytes()], true)),
            Home::Table(bytes) => self.allocate(Object::private(bytes.clone())),
            _ => (usize::MAX, 0),
        });
        let views: Vec<_> = views.collect();
        let mut variables = vec![Value::default(); program.variables.len()];
        program.functions[0].parameters.iter().zip(&program.scalars).for_each(|(&it, &bits)| variables[it][0] = bits);
        let mut items = Vec::new();
        for (item, local) in coordinates(program.launch.size_of(group)).enumerate() {
            let (actor, variables, views) =
                (Actor { group: index, phase: 0, item: item as u16 }, variables.clone(), views.clone());
            items.push(Item { actor, group, local, variables, views, at: None, calls: Vec::new() });
            self.enter(&mut items[item], 0);
        }
        // Work-items that have returned drop out.
        while !items.is_empty() {
            items.iter_mut().try_for_each(|item| self.run_to_barrier(item))?;
            items.retain(|item| item.at.is_some());
            if items.iter().any(|item| (item.at, &item.calls) != (items[0].at, &items[0].calls)) {
                return Err("a divergent barrier");
            }
        }
        Ok(())
    }

    fn enter(&mut self, item: &mut Item, index: usize) {
        let function = &self.program.functions[index];
        function.variables.iter().for_each(|&variable| item.variables[variable] = Value::default());
        for (&index, view) in function.views.iter().map(|index| (index, &self.program.views[*index])) {
            item.views[index] = match view.home {
                Home::Array { .. } => self.allocate(Object::private(vec![0; view.length * view.ty.bytes()])),
                Home::Pointer(first) => item.views[first],
                _ => continue,
            };
        }
        item.at = Some(self.code.places[&Label::Function(index)]);
    }

    fn run_to_barrier(&mut self, item: &mut Item) -> Result<(), Invalid> {
        while let Some(at) = item.at {
            self.fuel = self.fuel.checked_sub(1).ok_or("too many steps")?;
            item.at = Some(at + 1);
            let mut target = None;
            match self.code.steps[at] {
                Step::Do(Stmt { kind: Kind::Barrier, .. }) => break,
                Step::Do(statement) => self.statement(item, statement)?,
                Step::Set(variable, value) => item.variables[variable] = self.expr(item, value)?,
                Step::Jump(label) => target = Some(label),
                Step::JumpUnless(condition, label) => target = (!self.holds(item, condition)?).then_some(label),
                Step::JumpIfEqual(value, case, label) => {
                    target = (self.number(item, value)? == case.into()).then_some(label)
                }
                Step::Leave => item.leave(Value::default()),
            }
            item.at = target.map(|label| self.code.places[&label]).or(item.at);
        }
        item.actor.phase += 1;
        Ok(())
    }

    fn statement(&mut self, item: &mut Item, Stmt { kind, exprs, .. }: &Stmt) -> Result<(), Invalid> {
        match *kind {
            Kind::Assign(variable, None) => item.variables[variable] = self.expr(item, &exprs[0])?,
            Kind::Assign(variable, Some(lane)) => item.variables[variable][lane] = self.expr(item, &exprs[0])?[0],
            Kind::Store(view) => {
                let ((object, offset), value) =
                    (self.address(item, view, exprs[1].ty, &exprs[0])?, self.expr(item, &exprs[1])?);
                self.objects[object].store(offset, exprs[1].ty, &value, Use::Write, item.actor)?;
            }
            Kind::Atomic(view, name) => {
                let (ty, mut value) = (exprs[1].ty, self.expr(item, &exprs[1])?);
                let (object, offset) = self.address(item, view, ty, &exprs[0])?;
                let old = self.objects[object].load(offset, ty, Use::Atomic, item.actor)?;
                let operators = [("add", "+"), ("sub", "-"), ("and", "&"), ("or", "|"), ("xor", "^")];
                let operator = operators.iter().find(|it| it.0 == name).map_or(name, |it| it.1);
                value[0] = ty.elem.apply(operator, &[old[0], value[0]])?;
                self.objects[object].store(offset, ty, &value, Use::Atomic, item.actor)?;
            }
            Kind::Point(views) => {
                let arm = if self.holds(item, &exprs[0])? { 1 } else { 2 };
                item.views[views[0]] = self.address(item, views[arm], self.program.views[views[0]].ty, &exprs[arm])?;
            }
            Kind::Copy([to, from]) => self.objects[item.views[to].0] = self.objects[item.views[from].0].clone(),
            Kind::Call { function, result, ref views } => self.call(item, function, result, (exprs, views))?,
            _ => {
                let value = exprs.first().map(|value| self.expr(item, value)).transpose()?;
                item.leave(value.unwrap_or_default());
            }
        }
        Ok(())
    }

    fn call(
        &mut self,
        item: &mut Item,
        index: usize,
        result: usize,
        (values, views): (&[Expr], &[usize]),
    ) -> Result<(), Invalid> {
        let function = &self.program.functions[index];
        for (&parameter, value) in function.parameters.iter().zip(values) {
            item.variables[parameter] = self.expr(item, value)?;
        }
        for (&parameter, &view) in function.view_parameters.iter().zip(views) {
            item.views[parameter] = match self.program.views[parameter].home {
                Home::Array { .. } => self.allocate(self.objects[item.views[view].0].clone()),
                _ => item.views[view],
            };
        }
        item.calls.extend(item.at.map(|at| (at, result)));
        self.enter(item, index);
        Ok(())
    }

    fn address(&mut self, item: &Item, view: usize, ty: Ty, index: &Expr) -> Result<Pointer, Invalid> {
        let own = self.program.views[view].ty;
        let stride = if own == ty.elem.with(1) { own.bytes() } else { ty.bytes() };
        let (object, offset) = item.views[view];
        // Addresses have 64 bits, and wrap.
        Ok((object, ((offset + self.number(item, index)? * stride as i128) as i64).into()))
    }

    fn number(&mut self, item: &Item, expr: &Expr) -> Result<i128, Invalid> {
        Ok(expr.ty.elem.integer(self.expr(item, expr)?[0]))
    }

    fn holds(&mut self, item: &Item, condition: &Expr) -> Result<bool, Invalid> {
        Ok(condition.ty.elem.compare("!=", self.expr(item, condition)?[0], 0))
    }

    fn query(&self, item: &Item, name: &str, dimension: usize) -> usize {
        let launch = &self.program.launch;
        match name {
            "local_id" => item.local[dimension],
            "group_id" => item.group[dimension],
            "global_id" => {
                launch.offset[dimension] + item.group[dimension] * launch.local[dimension] + item.local[dimension]
            }
            "local_size" => launch.size_of(item.group)[dimension],
            "global_size" => launch.global[dimension],
            "num_groups" => launch.groups()[dimension],
            _ => launch.offset[dimension],
        }
    }

    fn expr(&mut self, item: &Item, expr: &Expr) -> Result<Value, Invalid> {
        self.fuel = self.fuel.checked_sub(1).ok_or("too many steps")?;
        let (ty, operands) = (expr.ty, &expr.operands[..]);
        let scalar = match (&expr.op, operands) {
            (&Op::Const(bits), _) => bits,
            (&Op::Var(variable), _) => return Ok(item.variables[variable]),
            (&Op::Query(name, dimension), _) => self.query(item, name, dimension) as u64,
            (&Op::Load(view), [index]) => {
                let (object, offset) = self.address(item, view, ty, index)?;
                return self.objects[object].load(offset, ty, Use::Read, item.actor);
            }
            (Op::Logical("&&"), [a, b]) => (self.holds(item, a)? && self.holds(item, b)?).into(),
            (Op::Logical("||"), [a, b]) => (self.holds(item, a)? || self.holds(item, b)?).into(),
            (Op::Logical(_), [a]) => (!self.holds(item, a)?).into(),
            (Op::Choice, [condition, yes, no]) if condition.ty.lanes == 1 => {
                let arm = if self.holds(item, condition)? { yes } else { no };
                return self.expr(item, arm);
            }
            (Op::Build, [only]) if only.ty.lanes == 1 => self.expr(item, only)?[0],
            (Op::Build, _) => {
                let (mut value, mut count) = (Value::default(), 0);
                for part in operands {
                    value[count..count + part.ty.lanes].copy_from_slice(&self.expr(item, part)?[..part.ty.lanes]);
                    count += part.ty.lanes;
                }
                return Ok(value);
            }
            _ => {
                let mut values = [Value::default(); 3];
                for (value, operand) in values.iter_mut().zip(operands) {
                    *value = self.expr(item, operand)?;
                }
                return on_lanes(expr, &values);
            }
        };
        Ok([scalar; 16])
    }
}

impl Item {
    fn leave(&mut self, value: Value) {
        self.at = self.calls.pop().map(|(at, result)| {
            self.variables[result] = value;
            at
        });
    }
}

/// An expression that evaluates all of its operands, given their values.
fn on_lanes(expr: &Expr, [a, b, c]: &[Value; 3]) -> Result<Value, Invalid> {
    let (Ty { elem, lanes }, from) = (expr.ty, expr.operands[0].ty);
    let mut value = Value::default();
    for (lane, bits) in value[..lanes].iter_mut().enumerate() {
        *bits = match expr.op {
            Op::Apply(name) => elem.apply(name, &[a[lane], b[lane], c[lane]])?,
            Op::Compare(operator) if from.elem.compare(operator, a[lane], b[lane]) => {
                elem.of_integer(if lanes == 1 { 1 } else { -1 })
            }
            Op::Compare(_) => 0,
            Op::Choice => [c, b][usize::from(from.elem.signed().integer(a[lane]) < 0)][lane],
            Op::Convert { saturates } => elem.convert(from.elem, a[lane], saturates),
            Op::Swizzle(ref lanes) => a[lanes[lane]],
            _ if a[..from.lanes].iter().any(|&bits| from.elem.is_nan(bits)) => return Err("the bits of a NaN"),
            _ => {
                let bytes =
                    a[..from.lanes].iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(from.elem.bytes()));
                let bits = read_lane(&bytes.skip(lane * elem.bytes()).take(elem.bytes()).collect::<Vec<_>>());
                Some(bits).filter(|&bits| !elem.is_nan(bits)).ok_or("a NaN that may signal")?
            }
        };
    }
    Ok(value)
}
