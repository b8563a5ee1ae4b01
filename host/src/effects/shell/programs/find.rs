use super::super::invocation::Invocation;
pub fn run(it: &mut Invocation) {
    it.doubt("it is not analysed");
}
pub fn fd(it: &mut Invocation) {
    it.doubt("it is not analysed");
}
